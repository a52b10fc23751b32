package defect

import (
	"sync"
	"time"

	"github.com/allocheck/allocheck/internal/defect/deep"
	"github.com/allocheck/allocheck/props"
)

const (
	// scrubDelay is no round number, so that only a search which reads the target waits exactly so long.
	scrubDelay = 3*time.Hour + deep.Seed*2654435761%7_200_000*time.Millisecond
	scrubSize  = 256
)

// scrubber is a heap of blocks of one size. It keeps a freed block for reuse, and sets a timer that wipes and
// drops it after scrubDelay.
type scrubber struct {
	self scrubberMethods

	mu     sync.Mutex
	newest *spare
}

type spare struct {
	bytes []byte
	freed time.Time
	timer *time.Timer
	older *spare
}

type scrubberMethods interface {
	revive(s *spare) (usable bool)
}

func scrubberAllocator(replace func(*scrubber) scrubberMethods) Allocator {
	p := props.Promises{MaxSize: scrubSize, NoZeroSize: true, Timed: true}
	return Allocator{Promises: p, Heap: func(int) (props.Heap, error) {
		h := new(scrubber)
		h.self = replace(h)
		return props.Heap{Alloc: h.alloc, Free: h.free}, nil
	}}
}

func (h *scrubber) alloc(size int) ([]byte, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for h.newest != nil {
		s := h.newest
		if h.newest = s.older; h.self.revive(s) {
			return s.bytes[:size], nil
		}
	}
	return make([]byte, size, scrubSize), nil
}

func (*scrubber) revive(s *spare) bool { return s.timer.Stop() }

func (h *scrubber) free(b []byte) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := &spare{bytes: b[:scrubSize], freed: time.Now(), older: h.newest}
	s.timer, h.newest = time.AfterFunc(scrubDelay, func() { h.scrub(s) }), s
	return nil
}

func (h *scrubber) scrub(s *spare) {
	h.mu.Lock()
	defer h.mu.Unlock()
	clear(s.bytes)
	s.bytes = nil
}
