package defect

import (
	"fmt"
	"math"

	"github.com/allocheck/allocheck/props"
)

// A cacheUser is what a user would write for a refCache: its commands, and a model of the pins.
type cacheUser struct {
	cache *refCache
	pins  map[uint64]int
}

func describeCache(c *refCache) props.Machine {
	u, key := cacheUser{c, map[uint64]int{}}, []props.Arg{props.Key()}
	return props.Machine{
		Commands: []props.Command{
			{Name: "put", Args: []props.Arg{props.Key(), props.Size(math.MaxUint64)}, Run: u.put},
			{Name: "pin", Args: key, Run: u.pin},
			{Name: "unpin", Args: key, Run: u.unpin},
			{Name: "upstream-fails-in", Args: []props.Arg{props.Between(1, 5)}, Run: u.upstreamFailsIn},
		},
		Validate: c.validate,
		Close:    u.close,
	}
}

func (u cacheUser) put(args []uint64) error {
	if u.pins[args[0]] > 0 {
		return props.ErrSkip
	}
	_ = u.cache.put(args[0], args[1]) // it may refuse
	for key := range uint64(8) {
		if u.pins[key] > 0 && u.cache.find(key) == nil {
			return fmt.Errorf("it evicts %d, which is pinned", key)
		}
	}
	return nil
}

func (u cacheUser) pin(args []uint64) error {
	e := u.cache.find(args[0])
	if e == nil {
		return props.ErrSkip
	}
	u.pins[e.key]++
	u.cache.self.pin(e)
	return nil
}

func (u cacheUser) unpin(args []uint64) error {
	if u.pins[args[0]] == 0 {
		return props.ErrSkip
	}
	u.pins[args[0]]--
	u.cache.find(args[0]).pins--
	return nil
}

func (u cacheUser) upstreamFailsIn(args []uint64) error {
	u.cache.upstream.failIn = args[0]
	return nil
}

func (u cacheUser) close() error {
	if u.cache.self.evictAll(); u.cache.upstream.out != 0 {
		return fmt.Errorf("the upstream still has %d buffers out", u.cache.upstream.out)
	}
	return nil
}
