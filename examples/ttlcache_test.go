package examples_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/jellydator/ttlcache/v3"

	"github.com/allocheck/allocheck/props"
)

// A budget is the model of a cache that evicts the least recently used values until their costs fit.
type budget struct {
	limit uint64
	keys  []uint64 // least recently used first
	costs map[uint64]uint64
}

func (b *budget) remove(key uint64) {
	b.keys = slices.DeleteFunc(b.keys, func(k uint64) bool { return k == key })
	delete(b.costs, key)
}

func (b *budget) set(key, cost uint64) {
	b.remove(key)
	b.keys, b.costs[key] = append(b.keys, key), cost
	for b.over() {
		b.remove(b.keys[0])
	}
}

func (b *budget) over() bool {
	left := b.limit
	for _, cost := range b.costs {
		if cost > left {
			return true
		}
		left -= cost
	}
	return false
}

// costCache describes a ttlcache with a MaxCost, in which each value is its own cost.
func costCache(deleteAll bool) props.Target {
	return props.ForMachine(func(capacity int) (props.Machine, error) {
		c := ttlcache.New(ttlcache.WithMaxCost(uint64(capacity), func(item ttlcache.CostItem[uint64, uint64]) uint64 { return item.Value }))
		model, key := &budget{limit: uint64(capacity), costs: map[uint64]uint64{}}, []props.Arg{props.Key()}
		return props.Machine{
			Commands: []props.Command{
				{Name: "set", Args: []props.Arg{props.Key(), props.Size(1 << 20)}, Run: func(args []uint64) error {
					c.Set(args[0], args[1], ttlcache.NoTTL)
					model.set(args[0], args[1])
					return nil
				}},
				{Name: "get", Args: key, Run: func(args []uint64) error {
					item := c.Get(args[0])
					want, held := model.costs[args[0]]
					if held != (item != nil) || held && item.Value() != want {
						return fmt.Errorf("found is %v, and the model holds %v", item != nil, model.costs)
					}
					if held {
						model.set(args[0], want)
					}
					return nil
				}},
				{Name: "delete", Args: key, Run: func(args []uint64) error {
					c.Delete(args[0])
					model.remove(args[0])
					return nil
				}},
				{Name: "delete-all", Run: func([]uint64) error {
					if !deleteAll {
						return props.ErrSkip
					}
					c.DeleteAll()
					model.keys, model.costs = nil, map[uint64]uint64{}
					return nil
				}},
			},
			Validate: func() error {
				if got := c.Keys(); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(model.keys))) {
					return fmt.Errorf("it holds the keys %v, and the model %v", got, model.keys)
				}
				return nil
			},
		}, nil
	})
}

// DeleteAll empties the cache, but its costs stay counted, so that much of the budget is gone for good.
func TestCostCacheKeepsCostsAfterDeleteAll(t *testing.T) {
	mustFind(t, costCache(true), props.RuleValidate, 4)

	c := ttlcache.New(ttlcache.WithMaxCost(10, func(ttlcache.CostItem[string, int]) uint64 { return 6 }))
	c.Set("a", 1, ttlcache.NoTTL)
	c.DeleteAll()
	if c.Set("b", 1, ttlcache.NoTTL); c.Has("b") {
		t.Error("without allocheck the bug does not show: a value of cost 6 stays in an empty cache of 10")
	}
}

func TestCostCacheWithoutDeleteAll(t *testing.T) { props.Check(t, costCache(false), seeded...) }
