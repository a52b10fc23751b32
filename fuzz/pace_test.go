package fuzz_test

import (
	"testing"
	"time"

	"github.com/allocheck/allocheck/fuzz"
	"github.com/allocheck/allocheck/props"
)

// A counted heap is a correct one whose Free takes a while.
type counted struct {
	pause            time.Duration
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
				time.Sleep(h.pause)
				return nil
			},
		}, nil
	})
}

var (
	crowdOf65601 = []byte{0xC0, 0xB8, 71, 0xAF}
	lapsOf65601  = []byte{0xC0, 0xD0, 0xBA, 71, 0xAF}
)

func TestASlowTargetGetsLessOfAnInput(t *testing.T) {
	for name, data := range map[string][]byte{"crowd": crowdOf65601, "laps": lapsOf65601} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := counted{pause: time.Millisecond}
			if fuzz.Bytes(h.target(), data); h.made == 0 || h.made > 2001 || h.live != 0 {
				t.Errorf("it was asked for %d blocks, and %d were left", h.made, h.live)
			}
		})
	}
}

func TestAFastTargetGetsALargerCrowd(t *testing.T) {
	var h counted
	for try := 0; try < 10 && h.most <= 1024; try++ { // a busy machine may make it look slow
		fuzz.Bytes(h.target(), crowdOf65601)
	}
	if h.most <= 1024 || h.live != 0 {
		t.Errorf("%d blocks were live at once, and %d were left", h.most, h.live)
	}
}
