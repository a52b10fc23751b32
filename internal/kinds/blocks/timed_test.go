package blocks_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/allocheck/allocheck/props"
)

func makeBlock(size int) ([]byte, error) { return make([]byte, size), nil }
func dropBlock([]byte) error             { return nil }

// timedHeap is a correct heap with whatever open adds to it.
func timedHeap(p props.Promises, open func(h *props.Heap)) props.Target {
	p.Timed, p.MaxSize = true, 256
	return props.ForHeap(p, func(int) (props.Heap, error) {
		h := props.Heap{Alloc: makeBlock, Free: dropBlock}
		open(&h)
		return h, nil
	})
}

// startTicker calls tick on a goroutine until stop is called.
func startTicker(period time.Duration, tick func()) (stop func() error) {
	done := make(chan struct{})
	go func() {
		for ticks := time.Tick(period); ; {
			select {
			case <-ticks:
				tick()
			case <-done:
				return
			}
		}
	}()
	return func() error { close(done); return nil }
}

func mustReplay(t *testing.T, target props.Target, steps string) props.Report {
	t.Helper()
	r := replay(t, target, steps)
	if r.Failure != nil {
		t.Fatal(r.Failure)
	}
	return r
}

func TestAWaitLetsExactlyItsTimePass(t *testing.T) {
	var ages []time.Duration
	mustReplay(t, timedHeap(props.Promises{}, func(h *props.Heap) {
		opened := time.Now()
		h.Alloc = func(size int) ([]byte, error) {
			ages = append(ages, time.Since(opened))
			return makeBlock(size)
		}
	}), "a = alloc 1; wait 1ns; b = alloc 1; wait 1.5s; c = alloc 1; wait 64d; d = alloc 1; wait 64d1ns; e = alloc 1")
	const short, long = 1500*time.Millisecond + 1, 64 * 24 * time.Hour
	if want := []time.Duration{0, 1, short, short + long, short + long}; !slices.Equal(ages, want) {
		t.Errorf("got %v, want %v", ages, want)
	}
}

func TestTimersThatAreDueHaveFiredWhenAWaitEnds(t *testing.T) {
	mustReplay(t, timedHeap(props.Promises{}, func(h *props.Heap) {
		ticks := 0
		h.Close = startTicker(time.Minute, func() { ticks++ })
		h.Validate = func() error {
			if ticks != 60 {
				return errors.New("a tick is missing")
			}
			return nil
		}
	}), "wait 1h")
}

func TestWaitNeedsTimed(t *testing.T) {
	target := props.ForHeap(props.Promises{}, func(int) (props.Heap, error) { return props.Heap{Alloc: makeBlock}, nil })
	if r := mustReplay(t, target, "a = alloc 1; wait 36h"); !strings.Contains(r.Unexercised[0], "Timed: the step wait") {
		t.Error(r)
	}
}

func TestABusyTickerCutsAWaitShort(t *testing.T) {
	target := timedHeap(props.Promises{}, func(h *props.Heap) { h.Close = startTicker(time.Millisecond, func() {}) })
	r, err := props.Replay(t.Context(), target, "allocheck 1\na = alloc 1\nwait 30d", props.StepTimeout(3*time.Second))
	if err != nil || r.Failure != nil || r.Reached["waits cut short by busy timers"] != 1 {
		t.Fatal(r, err)
	}
	mustPass(t, target, 3000)
}

func TestCloseMustEndTheGoroutines(t *testing.T) {
	left := timedHeap(props.Promises{}, func(h *props.Heap) {
		startTicker(time.Millisecond, func() {})
		h.Close = func() error { return nil }
	})
	if f := replay(t, left, "a = alloc 1").Failure; f == nil || f.Rule != props.RuleLeak || !strings.Contains(f.String(), "startTicker") {
		t.Errorf("got %v", f)
	}
	if r := replay(t, left, "a = alloc 1", props.Ignore(props.RuleLeak)); r.Failure != nil {
		t.Error(r.Failure)
	}
}

func TestAGoroutineMayNoticeCloseWhenItNextWakes(t *testing.T) {
	mustPass(t, timedHeap(props.Promises{}, func(h *props.Heap) {
		var closed atomic.Bool
		go func() {
			for !closed.Load() {
				time.Sleep(6 * time.Hour)
			}
		}()
		h.Close = func() error { closed.Store(true); return nil }
	}), 2000)
}

func TestGoroutinesAreNoFailureWithoutAClose(t *testing.T) {
	r := mustReplay(t, timedHeap(props.Promises{}, func(*props.Heap) { startTicker(time.Hour, func() {}) }), "a = alloc 1; wait 3h")
	if r.Reached["instances whose goroutines no Close could end"] != 1 {
		t.Error(r)
	}
}

func TestEveryCallIsOnTheVirtualClock(t *testing.T) {
	check := func() {
		if time.Now().Year() != 2000 {
			panic("a call is on the real clock")
		}
	}
	target := props.ForRanges(props.Promises{Timed: true, Concurrent: true, MaxSize: 64}, func(uint64) (props.Ranges[uint64], error) {
		check()
		var next atomic.Uint64
		return props.Ranges[uint64]{
			Alloc: func(uint64) (uint64, error) {
				time.Sleep(time.Microsecond)
				check()
				return next.Add(64), nil
			},
			Offset:    func(offset uint64) uint64 { check(); return offset },
			Free:      func(uint64) error { check(); return nil },
			Footprint: func() uint64 { check(); return 0 },
			Close:     func() error { check(); return nil },
		}, nil
	})
	mustReplay(t, target, "a = alloc 1; free a; repeat 2 100; b = alloc 1; race 4 4 1; collect; wait 1s")
}

func TestAPanicInATimedRaceIsNoHang(t *testing.T) {
	target := timedHeap(props.Promises{Concurrent: true}, func(h *props.Heap) {
		var mu sync.Mutex
		h.Alloc = func(int) ([]byte, error) { mu.Lock(); panic("with the lock held") }
	})
	if f := replay(t, target, "race 4 1 1").Failure; f == nil || f.Rule != props.RulePanic {
		t.Errorf("got %v", f)
	}
}

func TestWhatExpiresIsNoLeak(t *testing.T) {
	quarantine := func(expires bool) props.Target {
		return timedHeap(props.Promises{}, func(h *props.Heap) {
			var held atomic.Int64
			h.Footprint = func() uint64 { return uint64(held.Load()) }
			h.Free = func([]byte) error {
				if held.Add(16); expires {
					time.AfterFunc(36*time.Hour, func() { held.Add(-16) })
				}
				return nil
			}
		})
	}
	const steps = "a = alloc 1; free a; repeat 2 10000"
	mustReplay(t, quarantine(true), steps)
	if f := replay(t, quarantine(false), steps).Failure; f == nil || f.Rule != props.RuleLeak {
		t.Errorf("got %v", f)
	}
}
