package interleave_test

import (
	"context"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/allocheck/allocheck/internal/kindtest"
	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/props"
)

// served has a goroutine of its own answer every TryAcquire, until done is closed. It has no Close.
func served(c *counter, done <-chan struct{}) func(int64) bool {
	asked, answers := make(chan int64), make(chan bool)
	go func() {
		for {
			select {
			case n := <-asked:
				answers <- c.take(n)
			case <-done:
				return
			}
		}
	}()
	var turn sync.Mutex
	return func(n int64) bool {
		turn.Lock()
		defer turn.Unlock()
		asked <- n
		return <-answers
	}
}

var pair struct {
	sync.Mutex
	first, second int
}

//nightly:skip
func TestCorrectTargetsPass(t *testing.T) {
	needTwin(t)
	for name, target := range map[string]props.Target{
		"spins":        polling(func(int) {}),
		"yields":       polling(func(int) { runtime.Gosched() }),
		"sleeps":       polling(func(int) { time.Sleep(time.Duration(1+rand.IntN(50)) * time.Microsecond) }),
		"never closed": semaphore(func(c *counter, s *props.Semaphore) { s.TryAcquire = served(c, nil) }),
		"long loop": semaphore(func(c *counter, s *props.Semaphore) {
			s.TryAcquire = func(n int64) bool {
				for left := 5000; left > 0; {
					left--
				}
				return c.take(n)
			}
		}),
		"global state": semaphore(func(*counter, *props.Semaphore) {
			go func() {
				pair.Lock()
				defer pair.Unlock()
				if pair.first++; pair.first != pair.second+1 {
					panic("an earlier run was ended halfway")
				}
				pair.second++
			}()
		}),
		"ticks": semaphore(func(c *counter, s *props.Semaphore) {
			ticker, done := time.NewTicker(time.Millisecond), make(chan struct{})
			go func() {
				for {
					select {
					case <-ticker.C:
						c.give(0)
					case <-done:
						return
					}
				}
			}()
			s.Close = func() error { close(done); return nil }
		}),
		"times out": semaphore(func(c *counter, s *props.Semaphore) {
			s.TryAcquire = func(n int64) bool {
				ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
				defer cancel()
				return ctx.Err() == nil && c.take(n)
			}
		}),
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := kindtest.Interleave(t, target, props.Exhaustive(2), props.Preemptions(1))
			if mustPass(t, &r); r.Enumerated != 2 {
				t.Error(report.Pass(&r))
			}
		})
	}
}

// outsider runs jobs on a goroutine that was started before any run, and that sleeps on the real clock.
type outsider struct {
	mu   sync.Mutex
	jobs []func()
}

func startOutsider(ctx context.Context) *outsider {
	o := new(outsider)
	go func() {
		for ; ctx.Err() == nil; time.Sleep(200 * time.Microsecond) {
			o.mu.Lock()
			for _, job := range o.jobs {
				job()
			}
			o.jobs = nil
			o.mu.Unlock()
		}
	}()
	return o
}

func (o *outsider) do(job func()) {
	var done sync.WaitGroup
	done.Add(1)
	o.mu.Lock()
	o.jobs = append(o.jobs, func() { job(); done.Done() })
	o.mu.Unlock()
	done.Wait()
}

//nightly:skip
func TestWhatCannotBeControlledIsNamedAndRunsFree(t *testing.T) {
	needTwin(t)
	for name, c := range map[string]struct {
		target func(t *testing.T) props.Target
		says   []string
	}{
		"channel": {func(t *testing.T) props.Target {
			return semaphore(func(c *counter, s *props.Semaphore) { s.TryAcquire = served(c, t.Context().Done()) })
		}, []string{"served.func1 at alarms_test.go:", "waits on a channel from outside the run"}},
		"goroutine": {func(t *testing.T) props.Target {
			o := startOutsider(t.Context())
			return semaphore(func(c *counter, s *props.Semaphore) {
				s.Close = func() error { o.do(func() { c.give(0) }); return nil }
			})
		}, []string{"a goroutine from outside the run"}},
		"real clock": {func(*testing.T) props.Target {
			start := time.Now()
			return semaphore(func(c *counter, s *props.Semaphore) {
				s.TryAcquire = func(n int64) bool { return time.Since(start) >= 0 && c.take(n) }
			})
		}, []string{"fail only under the scheduler"}},
		"first run's goroutine": {func(*testing.T) props.Target {
			shared := sync.OnceValue(func() func(int64) bool { return served(new(counter), nil) })
			return semaphore(func(_ *counter, s *props.Semaphore) { s.Close = func() error { shared()(0); return nil } })
		}, []string{"instances share a goroutine or a channel"}},
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := kindtest.Interleave(t, c.target(t), props.Seed(1), props.MaxOps(200))
			if r.Failure != nil {
				t.Fatal(report.Failure(r.Failure))
			}
			if mustContain(t, r.Reach.Unexercised[0], append(c.says, "the goroutines ran free")...); r.Instrumented != nil || r.Tally.Ops < 200 {
				t.Error(report.Pass(&r))
			}
		})
	}
}

//nightly:skip
func TestAPassSaysIfNothingOverlapped(t *testing.T) {
	needTwin(t)
	alone := props.ForHeap(props.Promises{MaxSize: 64}, func(int) (props.Heap, error) {
		return props.Heap{Alloc: func(size int) ([]byte, error) { return make([]byte, size), nil }}, nil
	})
	r, _ := kindtest.Interleave(t, alone, props.Seed(1), props.MaxOps(200))
	mustContain(t, report.Pass(&r), "no two goroutines could ever run at once")
}

// A waiter that is served late stands behind a later push, so the items that a group starts with are not in
// the order of their values.
//
//nightly:skip
func TestAGroupStartsFromItemsInAnyOrder(t *testing.T) {
	needTwin(t)
	target := props.ForQueue(props.QueuePromises{Concurrent: true, NoCancel: true}, func(capacity int) (props.Queue, error) {
		items := make(chan uint64, capacity)
		tryPush := func(v uint64) (bool, error) {
			select {
			case items <- v:
				return true, nil
			default:
				return false, nil
			}
		}
		room := make(chan bool, 1)
		return props.Queue{
			TryPush: tryPush,
			Push: func(_ context.Context, v uint64) error {
				for ok, _ := tryPush(v); !ok; ok, _ = tryPush(v) {
					<-room
				}
				return nil
			},
			Pop: func(context.Context) (uint64, error) {
				v := <-items
				select {
				case room <- true:
				default:
				}
				return v, nil
			},
		}, nil
	})
	r, _ := kindtest.ReplayInterleaved(t, target, kindtest.Parse(t, "capacity 2; try-push; try-push; a = push; pop-and; try-push; b = pop; 1: try-push; 2: try-push"))
	if r.Failure != nil {
		t.Error(r.Failure)
	}
}
