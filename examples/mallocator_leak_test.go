//go:build cgo && linux

package examples_test

import (
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory/mallocator"

	"github.com/allocheck/allocheck/examples/internal/cmalloc"
	"github.com/allocheck/allocheck/props"
)

// amidOtherCode describes Mallocator in a process where other code calls malloc too.
func amidOtherCode(p props.Promises) props.Target {
	return props.ForHeap(p, func(int) (props.Heap, error) {
		a := mallocator.NewMallocator()
		h := arrowHeap(a)
		h.Alloc = func(size int) ([]byte, error) { cmalloc.Keep(64); return a.Allocate(size), nil }
		h.Footprint = cmalloc.InUse
		return h, nil
	})
}

// Mallocator pads a block to align it, and Free finds the block by that aligned address. An empty slice
// keeps the address from before the padding, so Free does nothing. Left alone, calloc soon reuses one
// block that needs no padding, which hides the leak.
func TestMallocatorLeaksEmptyBlocks(t *testing.T) {
	// What leaks changes glibc's heap for every later try, so how far it shrinks is a matter of chance.
	r, err := props.Run(t.Context(), amidOtherCode(props.Promises{MaxSize: 4096}), props.Seed(1), props.MaxOps(1_000_000), props.ShrinkBudget(0))
	if err != nil || r.Failure == nil || r.Failure.Rule != props.RuleLeak {
		t.Fatal(r, err)
	}
	t.Log(r.Failure.Message)
}

func TestMallocatorLeaksEmptyBlocksDirectly(t *testing.T) {
	lost := func(size int) int64 {
		a, before := mallocator.NewMallocator(), cmalloc.InUse()
		for range 50_000 {
			cmalloc.Keep(64)
			a.Free(a.Allocate(size))
		}
		return int64(cmalloc.InUse() - before)
	}
	if empty, one := lost(0), lost(1); empty < 1<<20 || one > 1<<16 {
		t.Errorf("empty blocks lost %d bytes, and blocks of one byte %d", empty, one)
	}
}

// mallinfo2 walks glibc's free lists, which earlier tests may have left very long, hence the Budget.
func TestMallocatorLeaksNoOtherBlock(t *testing.T) {
	props.Check(t, amidOtherCode(props.Promises{MaxSize: 4096, NoZeroSize: true}), append(seeded, props.Budget(2*time.Second))...)
}
