//go:build linux && (amd64 || arm64)

package blocks_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/allocheck/allocheck/props"
)

const hugeSteps = "a = alloc 1; realloc-huge a 2GiB; b = alloc 1; c = alloc-huge 3GiB; realloc a 100; realloc-huge a 3GiB; d = alloc-huge 2GiB"

// mappingHeap maps each block. It calls granted and freed with it, and keeps the largest size that was asked for.
func mappingHeap(largest *int, granted, freed func([]byte)) props.Target {
	alloc := func(size int) ([]byte, error) {
		*largest = max(*largest, size)
		b, err := syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
		granted(b)
		return b, err
	}
	free := func(b []byte) error {
		freed(b)
		return syscall.Munmap(b)
	}
	realloc := func(old []byte, size int) ([]byte, error) {
		b, err := alloc(size)
		if err != nil {
			return nil, err
		}
		copy(b, old)
		return b, free(old)
	}
	return props.ForHeap(props.Promises{MaxSize: 1 << 40, NoZeroSize: true, Zeroed: true}, func(int) (props.Heap, error) {
		return props.Heap{Alloc: alloc, Realloc: realloc, Free: free}, nil
	})
}

func leaveAlone([]byte) {}

func TestOneHugeBlockIsLiveAtATime(t *testing.T) {
	var largest int
	target := mappingHeap(&largest, leaveAlone, leaveAlone)
	r := mustReplay(t, target, hugeSteps)
	if largest < 2<<30 {
		t.Skip("this system does not map so much, or not quickly")
	}
	if largest != 2<<30 || r.Reached["huge blocks"] != 2 || r.Steps["realloc"] != 1 {
		t.Errorf("the largest size was %d: %v", largest, r)
	}
	if got := chosenByMoves(t, target); got != "alloc free realloc" {
		t.Errorf("the moves of a stored input choose among: %s", got)
	}
	if r := mustReplay(t, target, "a = alloc 2GiB"); r.Steps["alloc"] != 0 {
		t.Errorf("a stored script has changed its meaning: %v", r)
	}
}

func TestATargetThatWouldTouchAHugeBlockGetsNone(t *testing.T) {
	var largest int
	touch := func(b []byte) {
		if len(b) < 1<<30 { // the test must fail, and not exhaust the machine
			clear(b)
		}
	}
	onGoHeap := props.ForHeap(props.Promises{MaxSize: 1 << 40}, func(int) (props.Heap, error) {
		return props.Heap{Free: dropBlock, Alloc: func(size int) ([]byte, error) {
			largest = max(largest, size)
			return makeBlock(min(size, 1<<30))
		}}, nil
	})
	for name, target := range map[string]props.Target{
		"when it grants it": mappingHeap(&largest, touch, leaveAlone), "when it frees it": mappingHeap(&largest, leaveAlone, touch), "in make": onGoHeap,
	} {
		r := mustReplay(t, target, hugeSteps)
		if largest > 128<<20 || !slices.ContainsFunc(r.Unexercised, func(s string) bool { return strings.HasPrefix(s, "MaxSize: ") }) {
			t.Errorf("%s: the largest size was %d: %v", name, largest, r)
		}
	}
}

func TestTheDefaultsAskForNoHugeBlock(t *testing.T) {
	for _, p := range []props.Promises{{}, {Bounded: true}} {
		opened := 0
		mustReplay(t, props.ForHeap(p, func(int) (props.Heap, error) {
			opened++
			return props.Heap{Alloc: makeBlock}, nil
		}), "a = alloc-huge 2GiB")
		if opened != 1 {
			t.Errorf("%+v: %d instances were opened", p, opened)
		}
	}
}
