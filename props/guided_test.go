package props_test

import (
	"errors"
	"maps"
	"math/bits"
	"runtime"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/props"
)

// Each of these bugs lies at a number that blind runs do not draw.

var errPlanted = errors.New("planted")

// spaced is an allocator that never uses an offset again. room says how much a block takes, or refuses it.
func spaced(open func() (room func(size uint64) (uint64, error), free func(size uint64) error)) props.Target {
	return props.ForRanges(props.Promises{}, func(uint64) (props.Ranges[[2]uint64], error) {
		var top uint64
		room, free := open()
		return props.Ranges[[2]uint64]{
			Alloc: func(size uint64) ([2]uint64, error) {
				taken, err := room(size)
				top += taken
				return [2]uint64{top - taken, size}, err
			},
			Free:   func(h [2]uint64) error { return free(h[1]) },
			Offset: func(h [2]uint64) uint64 { return h[0] },
		}, nil
	})
}

func exactRoom(size uint64) (uint64, error) { return size, nil }

func plantedIf(wrong bool) error {
	if wrong {
		return errPlanted
	}
	return nil
}

// computedEdge is a variable, so no instruction holds it.
var computedEdge uint64 = 377_777

func needsConstants(t *testing.T) {
	t.Helper()
	if runtime.GOARCH != "amd64" {
		t.Skip("constants are read on amd64 only")
	}
}

func TestTheSearchLearnsFromItsTarget(t *testing.T) {
	if racebuild.Enabled {
		t.Skip("millions of steps on one goroutine, which the race detector only slows")
	}
	type (
		roomFunc = func(uint64) (uint64, error)
		freeFunc = func(uint64) error
	)
	for name, c := range map[string]struct {
		open      func() (roomFunc, freeFunc)
		constants bool
		want      string
	}{
		"a size": {constants: true, want: "alloc 91237", open: func() (roomFunc, freeFunc) {
			return exactRoom, func(size uint64) error { return plantedIf(size == 91_237) }
		}},
		"a total": {constants: true, want: "free", open: func() (roomFunc, freeFunc) {
			var freed uint64
			return exactRoom, func(size uint64) error { freed += size; return plantedIf(freed == 2_345_677) }
		}},
		"an edge": {want: "alloc 377777", open: func() (roomFunc, freeFunc) {
			room := func(size uint64) (uint64, error) {
				if size > computedEdge {
					size += 4096
				}
				return size, nil
			}
			return room, func(size uint64) error { return plantedIf(size == computedEdge) }
		}},
		"a long history": {want: "\nloop ", open: func() (roomFunc, freeFunc) {
			var frees uint64
			return exactRoom, func(uint64) error { frees++; return plantedIf(frees == computedEdge/4) }
		}},
	} {
		t.Run(name, func(t *testing.T) {
			if t.Parallel(); c.constants {
				needsConstants(t)
			}
			r, err := props.Run(t.Context(), spaced(c.open), props.Seed(1), props.MaxOps(12_000_000), props.ShrinkBudget(0))
			if err != nil || r.Failure == nil || r.Failure.Rule != props.RuleFree || !strings.Contains(r.Failure.Script, c.want) {
				t.Error(r, err)
			}
		})
	}
}

func TestGuidedRunsRepeatWithASeedAndMaxOps(t *testing.T) {
	target := props.ForHeap(props.Promises{MaxSize: 4096}, func(int) (props.Heap, error) {
		return props.Heap{Alloc: func(size int) ([]byte, error) { return make([]byte, size, size+size%777), nil }, Free: func([]byte) error { return nil }}, nil
	})
	var reports [2]props.Report
	for i := range reports {
		var err error
		if reports[i], err = props.Run(t.Context(), target, props.Seed(7), props.MaxOps(800_000)); err != nil || reports[i].Failure != nil {
			t.Fatal(reports[i], err)
		}
	}
	if a, b := reports[0], reports[1]; a.Runs != b.Runs || !maps.Equal(a.Steps, b.Steps) || !maps.Equal(a.Reached, b.Reached) {
		t.Errorf("first %v\nand then %v", a, b)
	}
}

func TestAPassNamesTheThresholdsAboveTheDefaultMaxSize(t *testing.T) {
	needsConstants(t)
	open := func(uint64) (props.Ranges[uint64], error) {
		var top uint64
		return props.Ranges[uint64]{
			Alloc:  func(size uint64) (uint64, error) { top += size; return top - size, plantedIf(size > 3_000_001) },
			Offset: func(h uint64) uint64 { return h },
		}, nil
	}
	const want = "thresholds at 3000001 (guided_test.go:"
	for maxSize, named := range map[uint64]bool{0: true, 1 << 20: false} {
		r, err := props.Run(t.Context(), props.ForRanges(props.Promises{MaxSize: maxSize}, open), props.MaxOps(1000))
		first, _, _ := strings.Cut(r.String(), "\n")
		if err != nil || r.Failure != nil || named != (strings.Contains(first, want) && strings.HasSuffix(first, "set MaxSize to 6000002")) {
			t.Errorf("with a MaxSize of %d: %v, %v", maxSize, r, err)
		}
	}
}

func TestACheapValidateComesAfterEveryStepOfSomeRuns(t *testing.T) {
	longest := 0
	target := props.ForRanges(props.Promises{}, func(uint64) (props.Ranges[uint64], error) {
		var top uint64
		unchecked, inRow := 0, 0
		return props.Ranges[uint64]{
			Alloc:  func(size uint64) (uint64, error) { unchecked++; top += size; return top - size, nil },
			Offset: func(h uint64) uint64 { return h },
			Validate: func() error {
				if inRow++; unchecked != 1 {
					inRow = 0
				}
				unchecked, longest = 0, max(longest, inRow)
				return nil
			},
		}, nil
	})
	r, err := props.Run(t.Context(), target, props.Seed(1), props.MaxOps(1_300_000))
	if err != nil || longest < 100 || !strings.Contains(r.String(), "\nvalidated: once in ") {
		t.Errorf("it came after at most %d steps in a row: %v, %v", longest, r, err)
	}
}

// A heap need not use memory again, and a loop must not run it out of memory.
func TestALoopEndsOnAHeapThatOnlyGrows(t *testing.T) {
	var kept [][]byte
	target := props.ForHeap(props.Promises{}, func(int) (props.Heap, error) {
		return props.Heap{Alloc: func(size int) ([]byte, error) { return make([]byte, size), nil }, Free: func(b []byte) error { kept = append(kept, b); return nil }}, nil
	})
	if r, err := props.Replay(t.Context(), target, loopScript("a = alloc 1MiB; free a; loop 2 600")); err != nil || r.Failure != nil || len(kept) < 200 || len(kept) > 300 {
		t.Errorf("it gave out %d blocks: %v, %v", len(kept), r, err)
	}
}

func TestAGuidedRunThatIsDroppedDoesNotStallTheSearch(t *testing.T) {
	// The bisection of each octave begins at such a size, which few blind runs ask for.
	target := spaced(func() (func(uint64) (uint64, error), func(uint64) error) {
		return exactRoom, func(size uint64) error { return plantedIf(size > 64 && bits.OnesCount64(size+63) == 1) }
	})
	r, err := props.Run(t.Context(), target, props.Seed(1), props.MaxOps(900_000), props.Ignore(props.RuleFree))
	if err != nil || r.Ignored[props.RuleFree] == 0 || r.Ignored[props.RuleFree] > r.Runs/4 {
		t.Error(r, err)
	}
}
