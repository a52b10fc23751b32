package catalog

import (
	"errors"
	"fmt"
	"math"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/bestfit"
	"github.com/allocheck/allocheck/props"
)

func init() {
	register(Entry{
		Name: "bestfit/commands", About: "best fit's statistics and stale blocks, described as commands",
		Target: props.ForMachine(describeKeyedBlocks),
	})
}

// keyedBlocks holds one block of an allocator for each key, and keeps the one before it.
type keyedBlocks struct {
	allocator   *bestfit.Allocator
	live, stale map[uint64]bestfit.Block
}

func describeKeyedBlocks(capacity int) (props.Machine, error) {
	a, err := bestfit.New(uint64(capacity))
	k, key := keyedBlocks{a, map[uint64]bestfit.Block{}, map[uint64]bestfit.Block{}}, []props.Arg{props.Key()}
	return props.Machine{
		Commands: []props.Command{
			{Name: "alloc", Args: []props.Arg{props.Key(), props.Size(math.MaxUint64), props.Between(0, 6)}, Run: k.alloc},
			{Name: "free", Args: key, Run: k.free},
			{Name: "free stale", Args: key, Run: k.freeStale},
		},
		Validate: k.validate,
	}, err
}

func (k keyedBlocks) alloc(args []uint64) error {
	key, size, align := args[0], args[1], uint64(1)<<args[2]
	if _, taken := k.live[key]; taken || size == 0 {
		return props.ErrSkip
	}
	hole := k.allocator.Stats().LargestHole
	b, err := k.allocator.AllocAligned(size, align)
	if err == nil {
		k.live[key] = b
	} else if size <= hole && align-1 <= hole-size {
		return fmt.Errorf("the largest hole has %d bytes: %w", hole, err)
	}
	return nil
}

func (k keyedBlocks) free(args []uint64) error {
	b, ok := k.live[args[0]]
	if !ok {
		return props.ErrSkip
	}
	delete(k.live, args[0])
	k.stale[args[0]] = b
	return k.allocator.Free(b)
}

func (k keyedBlocks) freeStale(args []uint64) error {
	b, ok := k.stale[args[0]]
	if !ok {
		return props.ErrSkip
	}
	if err := k.allocator.Free(b); !errors.Is(err, allocators.ErrBadBlock) {
		return errors.Join(errors.New("the error is not ErrBadBlock"), err)
	}
	return nil
}

func (k keyedBlocks) validate() error {
	var used uint64
	for _, b := range k.live {
		used += b.Size()
	}
	if s := k.allocator.Stats(); s.Used != used || s.Blocks != len(k.live) {
		return fmt.Errorf("%d blocks take %d bytes, and the statistics are %+v", len(k.live), used, s)
	}
	return k.allocator.Validate()
}
