package defect

import "github.com/allocheck/allocheck/props"

// idleCacheWith returns the cache with the method that D replaces.
func idleCacheWith[D interface {
	~struct{ *idleCache }
	idleCacheMethods
}]() Allocator {
	return idleCacheAllocator(func(c *idleCache) idleCacheMethods { return D{c} })
}

func init() {
	register(idleCacheAllocator(func(c *idleCache) idleCacheMethods { return c }).base("idle cache"),
		idleCacheWith[retiredButCached]().defect("expired-stays-cached", 5, "the janitor retires an idle slot, and leaves it in the cache", props.RuleOverlap),
		idleCacheWith[janitorLeft]().defect("janitor-left", 3, "Close returns early while anything is cached, and leaves the janitor running", props.RuleLeak),
	)
}

type retiredButCached struct{ *idleCache }

func (c retiredButCached) expired(e idleEntry) bool {
	if c.idleCache.expired(e) && len(c.retired) == 0 {
		c.retired = append(c.retired, e.offset)
	}
	return false
}

type janitorLeft struct{ *idleCache }

func (c janitorLeft) close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.cached) > 0 {
		c.cached = nil
		return nil
	}
	return c.idleCache.close()
}
