package defect

import (
	"slices"
	"sync"
	"time"

	"github.com/allocheck/allocheck/internal/defect/deep"
	"github.com/allocheck/allocheck/props"
)

const (
	idleLimit   = (20 + deep.Seed*7919%400) * time.Minute
	sweepPeriod = idleLimit / 2
	idleSlot    = 64
)

// idleCache hands out ranges from slots of one size. A freed slot stays cached for the next request, and a
// janitor retires it once it has been idle for idleLimit.
type idleCache struct {
	self idleCacheMethods
	stop chan struct{}

	mu      sync.Mutex
	cached  []idleEntry // the oldest first
	retired []uint64
	next    uint64 // the first offset that has never been used
}

type idleEntry struct {
	offset uint64
	since  time.Time
}

type idleCacheMethods interface {
	expired(e idleEntry) bool
	close() error
}

func idleCacheAllocator(replace func(*idleCache) idleCacheMethods) Allocator {
	p := props.Promises{MaxSize: idleSlot, NoZeroSize: true, Timed: true}
	return Allocator{Promises: p, Ranges: func(uint64) (props.Ranges[uint64], error) {
		c := &idleCache{stop: make(chan struct{})}
		c.self = replace(c)
		go c.janitor()
		return props.Ranges[uint64]{Alloc: c.alloc, Free: c.free, Close: c.self.close, Offset: func(offset uint64) uint64 { return offset }}, nil
	}}
}

func (c *idleCache) alloc(uint64) (uint64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.cached) > 0 {
		return c.reuse(), nil
	}
	if last := len(c.retired) - 1; last >= 0 {
		offset := c.retired[last]
		c.retired = c.retired[:last]
		return offset, nil
	}
	c.next += idleSlot
	return c.next - idleSlot, nil
}

// reuse takes the slot that was cached last.
func (c *idleCache) reuse() uint64 {
	e := c.cached[len(c.cached)-1]
	c.cached = c.cached[:len(c.cached)-1]
	return e.offset
}

func (c *idleCache) free(offset uint64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cached = append(c.cached, idleEntry{offset, time.Now()})
	return nil
}

func (c *idleCache) janitor() {
	ticker := time.NewTicker(sweepPeriod)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			c.sweep()
		case <-c.stop:
			return
		}
	}
}

func (c *idleCache) sweep() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cached = slices.DeleteFunc(c.cached, func(e idleEntry) bool {
		expired := c.self.expired(e)
		if expired {
			c.retired = append(c.retired, e.offset)
		}
		return expired
	})
}

func (*idleCache) expired(e idleEntry) bool { return time.Since(e.since) >= idleLimit }

func (c *idleCache) close() error {
	close(c.stop)
	return nil
}
