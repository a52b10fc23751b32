package defect

import (
	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/model"
	"github.com/allocheck/allocheck/props"
)

const (
	recordSize     = 16
	recordsPerPage = 16
	// A freed record waits for this many others, so that a stale handle is likely to be noticed.
	quarantined = 500
)

// handles is an allocator of ranges that keeps a record for each block, in a table that grows by pages and
// never shrinks. The table is its footprint.
type handles struct {
	self    handlesMethods
	ranges  model.Allocator
	records []record
	waiting []uint64 // the freed records, oldest first
	epoch   uint8    // counts the frees
}

type record struct{ offset, size uint64 }

type handlesMethods interface {
	alloc(size uint64) (uint64, error)
	realloc(h, size uint64) (uint64, error)
	free(h uint64) error
}

func handlesAllocator(replace func(*handles) handlesMethods) Allocator {
	return Allocator{
		Promises: props.Promises{MaxCapacity: 1 << 16, MaxBlocks: 64, Bounded: true},
		Ranges: func(capacity uint64) (props.Ranges[uint64], error) {
			t := &handles{ranges: model.Allocator{Capacity: capacity}}
			t.self = replace(t)
			return props.Ranges[uint64]{
				Alloc: t.self.alloc, Realloc: t.self.realloc, Free: t.self.free,
				Offset:    func(h uint64) uint64 { return t.records[h].offset },
				Footprint: func() uint64 { return uint64(roundUp(len(t.records), recordsPerPage) * recordSize) },
			}, nil
		},
	}
}

func (t *handles) newRecord() uint64 {
	if len(t.waiting) <= quarantined {
		t.records = append(t.records, record{})
		return uint64(len(t.records) - 1)
	}
	h := t.waiting[0]
	t.waiting = t.waiting[1:]
	return h
}

func (t *handles) retire(h uint64) { t.waiting = append(t.waiting, h) }

// place gives a record a new range.
func (t *handles) place(h, size uint64) (err error) {
	r := &t.records[h]
	if r.size = size; size > t.ranges.Capacity {
		return allocators.ErrNoSpace
	}
	if size > 0 {
		r.offset, err = t.ranges.Alloc(size)
	}
	return err
}

// vacate frees a record's range.
func (t *handles) vacate(h uint64) error {
	if t.records[h].size == 0 {
		return nil
	}
	return t.ranges.Free(t.records[h].offset)
}

func (t *handles) alloc(size uint64) (uint64, error) {
	h := t.newRecord()
	err := t.place(h, size)
	if err != nil {
		t.retire(h)
	}
	return h, err
}

func (t *handles) realloc(h, size uint64) (uint64, error) {
	moved, err := t.self.alloc(size)
	if err != nil {
		return 0, err
	}
	return moved, t.self.free(h)
}

func (t *handles) free(h uint64) error {
	t.epoch++
	t.retire(h)
	return t.vacate(h)
}
