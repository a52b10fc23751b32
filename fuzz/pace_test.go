package fuzz

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/wire"
	"github.com/allocheck/allocheck/props"
)

// A counted heap is a correct one whose Free takes a while.
type counted struct {
	pause, pauseEach time.Duration // the second for each live block
	live, most, made int
}

func (h *counted) target() props.Target {
	return props.ForHeap(props.Promises{}, func(int) (props.Heap, error) {
		return props.Heap{
			Alloc: func(size int) ([]byte, error) {
				h.live++
				h.most, h.made = max(h.most, h.live), h.made+1
				return make([]byte, size), nil
			},
			Free: func([]byte) error {
				h.live--
				time.Sleep(h.pause + h.pauseEach*time.Duration(h.live))
				return nil
			},
		}, nil
	})
}

func paced(t *testing.T, target props.Target, data []byte) script.Script {
	t.Helper()
	checker, err := newChecker(target, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	r, err := fuzzing.play(t.Context(), checker, data, run.Options{Explain: true})
	if err != nil || r.Violation != nil {
		t.Fatal(r.Violation, err)
	}
	return r.Script
}

// Each of these inputs asks for 65,601 blocks.
var (
	manyLive      = []byte{0xC0, 0xB8, 71, 0xAF}
	repeatedCycle = []byte{0xC0, 0xD0, 0xBA, 71, 0xAF}
)

func TestASlowTargetGetsLessOfAnInput(t *testing.T) {
	for name, data := range map[string][]byte{"many live": manyLive, "repeated cycle": repeatedCycle} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := counted{pause: time.Millisecond}
				if paced(t, h.target(), data); h.made == 0 || h.made > 2001 || h.live != 0 {
					t.Errorf("it was asked for %d blocks, and %d were left", h.made, h.live)
				}
			})
		})
	}
}

// The time is virtual.
func TestAnInputLeavesTimeToFreeItsBlocks(t *testing.T) {
	for p, most := range map[pace]time.Duration{fuzzing: 4 * time.Second, seeding: time.Second, replaying: 10 * time.Second} {
		for _, each := range []time.Duration{time.Microsecond, 20 * time.Microsecond} {
			synctest.Test(t, func(t *testing.T) {
				h, start := counted{pauseEach: each}, time.Now()
				checker, err := newChecker(h.target(), nil, nil)
				if err != nil {
					t.Fatal(err)
				}
				r, err := p.play(t.Context(), checker, manyLive, run.Options{})
				if took := time.Since(start); err != nil || r.Violation != nil || took > most || h.most < 100 || h.live != 0 {
					t.Errorf("%+v took %v for %d blocks, and left %d: %v, %v", p, took, h.most, h.live, r.Violation, err)
				}
			})
		}
	}
}

// On the virtual clock the target takes no time at all.
func TestAFastTargetGetsAllOfAnInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var h counted
		if paced(t, h.target(), manyLive); h.most != 65601 || h.live != 0 {
			t.Errorf("%d blocks were live at once, and %d were left", h.most, h.live)
		}
	})
}

func TestWithoutAFuzzerAnInputRunsWhole(t *testing.T) {
	var h counted
	if Bytes(h.target(), manyLive); h.most != 65601 || h.live != 0 {
		t.Errorf("%d blocks were live at once, and %d were left", h.most, h.live)
	}
}

func TestAMutatedRaceIsTrimmed(t *testing.T) {
	target := props.ForHeap(props.Promises{Concurrent: true, MaxBlocks: 2}, func(int) (props.Heap, error) {
		return props.Heap{
			Alloc: func(size int) ([]byte, error) { return make([]byte, size), nil },
			Free:  func([]byte) error { return nil },
		}, nil
	})
	race := script.Step{Op: commondef.Race, Args: [script.MaxArgs]uint64{2, 4095, 1}}
	if got := paced(t, target, wire.Encode(script.Script{Steps: []script.Step{race}})).Steps[0].String(); got != "race 2 512 1" {
		t.Error(got)
	}
}
