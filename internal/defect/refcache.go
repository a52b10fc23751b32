package defect

import (
	"errors"
	"fmt"
	"slices"
)

// A refCache holds values within a budget of bytes, and evicts the oldest that nobody has pinned. Each
// lies in a buffer from an upstream that may fail.
type refCache struct {
	self     refCacheMethods
	upstream *flakyUpstream
	budget   uint64
	used     uint64
	entries  []*cacheEntry // oldest first
}

type refCacheMethods interface {
	pin(e *cacheEntry)
	replace(old *cacheEntry)
	makeRoom(size uint64) bool
	charge(size uint64) error
	evictAll()
}

type cacheEntry struct {
	key, size uint64
	pins      int
}

// A flakyUpstream counts the buffers that are out.
type flakyUpstream struct {
	out    int
	failIn uint64 // calls; 0 for never
}

var (
	errUpstream  = errors.New("the upstream fails")
	errCacheFull = errors.New("the cache has no room")
)

func (u *flakyUpstream) take() error {
	if u.failIn > 0 {
		if u.failIn--; u.failIn == 0 {
			return errUpstream
		}
	}
	u.out++
	return nil
}

func (c *refCache) find(key uint64) *cacheEntry {
	if i := slices.IndexFunc(c.entries, func(e *cacheEntry) bool { return e.key == key }); i >= 0 {
		return c.entries[i]
	}
	return nil
}

// put takes a key that is not pinned.
func (c *refCache) put(key, size uint64) error {
	if old := c.find(key); old != nil {
		c.self.replace(old)
	}
	if !c.self.makeRoom(size) {
		return errCacheFull
	}
	if err := c.self.charge(size); err != nil {
		return err
	}
	c.entries = append(c.entries, &cacheEntry{key: key, size: size})
	return nil
}

func (c *refCache) replace(old *cacheEntry) { c.evict(old) }

func (c *refCache) evict(e *cacheEntry) {
	c.unlist(e)
	c.upstream.out--
}

func (c *refCache) unlist(e *cacheEntry) {
	c.entries = slices.DeleteFunc(c.entries, func(other *cacheEntry) bool { return other == e })
	c.used -= e.size
}

// evictOldest reports whether there was an entry to evict.
func (c *refCache) evictOldest() bool {
	i := slices.IndexFunc(c.entries, func(e *cacheEntry) bool { return e.pins == 0 })
	if i >= 0 {
		c.evict(c.entries[i])
	}
	return i >= 0
}

func (c *refCache) makeRoom(size uint64) bool {
	for size > c.budget-c.used {
		if size > c.budget || !c.evictOldest() {
			return false
		}
	}
	return true
}

func (c *refCache) charge(size uint64) error {
	if err := c.upstream.take(); err != nil {
		return err
	}
	c.used += size
	return nil
}

func (c *refCache) pin(e *cacheEntry) { e.pins++ }

func (c *refCache) evictAll() {
	for len(c.entries) > 0 {
		c.evict(c.entries[0])
	}
}

func (c *refCache) validate() error {
	var held uint64
	for _, e := range c.entries {
		if e.size > c.budget-held {
			return fmt.Errorf("the values take more than the budget of %d bytes", c.budget)
		}
		held += e.size
	}
	if held != c.used {
		return fmt.Errorf("the values take %d bytes, and the cache counts %d", held, c.used)
	}
	return nil
}
