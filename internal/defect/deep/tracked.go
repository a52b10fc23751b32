package deep

import (
	"fmt"

	"github.com/allocheck/allocheck/props"
)

// A trackedHeap keeps a page of records beside each large block, as a heap profiler does. Its threshold
// is read from a table, and shows in the footprint.
type trackedHeap struct {
	self             trackedMethods
	largestUntracked int
	bytes            int // in the live blocks
	records          map[*byte]*[pageSize]byte
}

// trackedMethods are those that a defect can replace.
type trackedMethods interface{ needsRecord(size int) bool }

func (h *trackedHeap) needsRecord(size int) bool { return size > h.largestUntracked }

func (h *trackedHeap) alloc(size int) ([]byte, error) {
	b := make([]byte, size)
	h.bytes += size
	if h.self.needsRecord(size) {
		h.records[&b[0]] = new([pageSize]byte)
	}
	return b, nil
}

func (h *trackedHeap) free(b []byte) error {
	h.bytes -= len(b)
	if len(b) > h.largestUntracked {
		delete(h.records, &b[0])
	}
	return nil
}

func (h *trackedHeap) footprint() uint64 { return uint64(h.bytes + len(h.records)*pageSize) }

func (h *trackedHeap) validate() error {
	if h.bytes == 0 && len(h.records) > 0 {
		return fmt.Errorf("no block is live, and %d have records", len(h.records))
	}
	return nil
}

func (h *trackedHeap) describe() props.Heap {
	h.largestUntracked, h.records = tuning.largestUntracked, map[*byte]*[pageSize]byte{}
	return props.Heap{Alloc: h.alloc, Free: h.free, Footprint: h.footprint, Validate: h.validate}
}
