package defect

import (
	"slices"
	"sync"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/props"
)

// An idTable hands out IDs. It searches under a read lock, so that searches run side by side, and takes
// the write lock only to mark one.
type idTable struct {
	self idTableMethods

	mu    sync.RWMutex // guards the elements of taken
	taken []bool
}

// idTableMethods are those that a defect can replace.
type idTableMethods interface {
	search() int
}

func idTableAllocator(replace func(*idTable) idTableMethods) Allocator {
	return Allocator{
		Promises: props.Promises{
			MinCapacity: 2, MaxCapacity: 64, MaxSize: 1, NoZeroSize: true,
			Bounded: true, Fit: props.FirstFit, Concurrent: true,
		},
		Ranges: func(capacity uint64) (props.Ranges[uint64], error) {
			t := &idTable{taken: make([]bool, capacity)}
			t.self = replace(t)
			return props.Ranges[uint64]{Alloc: t.alloc, Free: t.free, Offset: func(id uint64) uint64 { return id }}, nil
		},
	}
}

func (t *idTable) alloc(uint64) (uint64, error) {
	for {
		id := t.self.search()
		if id < 0 {
			return 0, allocators.ErrNoSpace
		}
		if t.mark(id, true) { // or else another call has taken it since the search
			return uint64(id), nil
		}
	}
}

func (t *idTable) free(id uint64) error {
	if !t.isTaken(int(id)) {
		return errNotLive
	}
	t.mark(int(id), false)
	return nil
}

// search returns the lowest free ID, or -1.
func (t *idTable) search() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.Index(t.taken, false)
}

func (t *idTable) isTaken(id int) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.taken[id]
}

// mark reports whether it changed anything.
func (t *idTable) mark(id int, taken bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	was := t.taken[id]
	t.taken[id] = taken
	return was != taken
}
