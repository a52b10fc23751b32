package bump_test

import (
	"testing"

	"github.com/allocheck/allocheck/allocators/bump"
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/kinds/arenas"
	"github.com/allocheck/allocheck/internal/kinds/lists"
	"github.com/allocheck/allocheck/props"
)

var (
	arenaTarget = props.Target(handle.Wrap(arenas.Bump()))
	sliceTarget = props.Target(handle.Wrap(lists.Bump()))
	heapTarget  = props.ForHeap(
		props.Promises{MaxCapacity: 64 << 10, Align: 8, Zeroed: true, OwnsCap: true, Bounded: true, Recovers: true},
		func(capacity int) (props.Heap, error) {
			a, err := bump.NewArena(bump.Limit(capacity))
			return props.Heap{Alloc: a.Alloc, AllocAligned: a.AllocAligned, Reset: a.Reset, Validate: a.Validate, Close: a.Close}, err
		})
)

func TestHarness(t *testing.T) {
	t.Run("arena", func(t *testing.T) { props.Check(t, arenaTarget, props.Seed(1), props.MaxOps(100_000)) })
	t.Run("slice", func(t *testing.T) { props.Check(t, sliceTarget, props.Seed(1), props.MaxOps(30_000)) })
	t.Run("heap", func(t *testing.T) { props.Check(t, heapTarget, props.Seed(1), props.MaxOps(50_000)) })
}

func TestEveryShortScript(t *testing.T) {
	t.Run("arena", func(t *testing.T) { props.Check(t, arenaTarget, props.Exhaustive(3)) })
	t.Run("slice", func(t *testing.T) { props.Check(t, sliceTarget, props.Exhaustive(3)) })
}
