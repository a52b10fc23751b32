package queues_test

import (
	"context"
	"math/bits"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/allocheck/allocheck/internal/kindtest"
	"github.com/allocheck/allocheck/model"
	"github.com/allocheck/allocheck/props"
)

func powerOfTwo(n int) int { return 1 << bits.Len(uint(n-1)) }

// correctQueues are written in the ways in which people write queues. Each must pass every check.
var correctQueues = []testQueue{
	{"channel", props.QueuePromises{Concurrent: true, CloseDrains: true}, channel},
	{"channel, only blocking", props.QueuePromises{Concurrent: true, CloseDrains: true}, func(n int) props.Queue {
		q := channel(n)
		q.TryPush, q.TryPop = nil, nil
		return q
	}},
	{"channel, only blocking, one call at a time", props.QueuePromises{}, func(n int) props.Queue {
		q := channel(n)
		return props.Queue{Push: q.Push, Pop: q.Pop}
	}},
	{"bare channel", props.QueuePromises{Concurrent: true, NoCancel: true}, func(n int) props.Queue {
		c := make(chan uint64, n)
		return props.Queue{
			Push:  func(_ context.Context, v uint64) error { c <- v; return nil },
			Pop:   func(context.Context) (uint64, error) { return <-c, nil },
			Close: func() error { close(c); return nil },
		}
	}},
	{"mutex and cond", props.QueuePromises{Concurrent: true, CloseDrains: true, AtomicClose: true}, func(n int) props.Queue { return monitor(n, true) }},
	{"cond without cancel", props.QueuePromises{Concurrent: true, CloseDrains: true, NoCancel: true}, func(n int) props.Queue { return monitor(n, false) }},
	{"unbounded, Try in and blocking out", props.QueuePromises{Concurrent: true, CloseDrains: true, Unbounded: true}, func(int) props.Queue {
		q := monitor(1<<30, true)
		q.Push, q.TryPop = nil, nil
		return q
	}},
	{"channel of 32 bits", props.QueuePromises{Concurrent: true, CloseDrains: true, Bits: 32}, func(n int) props.Queue {
		q := channel(n)
		return props.Queue{Pop: q.Pop, Close: q.Close, Push: func(ctx context.Context, v uint64) error { return q.Push(ctx, uint64(uint32(v))) }}
	}},
	{"overwriting", props.QueuePromises{Concurrent: true, CloseDrains: true, AtomicClose: true, Overwrites: true, Bits: 64}, overwriting},
	{"overwriting, only blocking", props.QueuePromises{Concurrent: true, NoCancel: true, Overwrites: true}, func(n int) props.Queue {
		q := overwriting(n)
		return props.Queue{Push: q.Push, Pop: q.Pop}
	}},
	{"two semaphores", props.QueuePromises{Concurrent: true, SpuriousFail: true}, semaphores},
	{"one producer and one consumer, spinning", props.QueuePromises{Concurrent: true, MaxProducers: 1, MaxConsumers: 1, Holds: powerOfTwo, RealTime: true},
		func(n int) props.Queue { return polling(lamport(n), runtime.Gosched) }},
	{"one producer and one consumer, sleeping", props.QueuePromises{Concurrent: true, MaxProducers: 1, MaxConsumers: 1, Holds: powerOfTwo},
		func(n int) props.Queue { return polling(lamport(n), func() { time.Sleep(50 * time.Microsecond) }) }},
	{"a goroutine that is never stopped", props.QueuePromises{Concurrent: true, MinCapacity: 4, MaxCapacity: 4}, server},
}

func channel(capacity int) props.Queue {
	c, done := make(chan uint64, capacity), make(chan struct{})
	closed := func() bool {
		select {
		case <-done:
			return true
		default:
			return false
		}
	}
	tryPop := func() (uint64, bool, error) {
		select {
		case v := <-c:
			return v, true, nil
		default:
			return 0, false, nil
		}
	}
	return props.Queue{
		TryPush: func(v uint64) (bool, error) {
			if closed() {
				return false, nil
			}
			select {
			case c <- v:
				return true, nil
			default:
				return false, nil
			}
		},
		Push: func(ctx context.Context, v uint64) error {
			if closed() {
				return errClosed
			}
			select {
			case c <- v:
				return nil
			case <-done:
				return errClosed
			case <-ctx.Done():
				return ctx.Err()
			}
		},
		TryPop: tryPop,
		Pop: func(ctx context.Context) (uint64, error) {
			select {
			case v := <-c:
				return v, nil
			case <-ctx.Done():
				return 0, ctx.Err()
			case <-done:
			}
			if v, ok, _ := tryPop(); ok {
				return v, nil
			}
			return 0, errClosed
		},
		Len:   func() int { return len(c) },
		Close: func() error { close(done); return nil },
	}
}

// monitor has one condition for both sides. Its Len takes no lock, which the rules allow.
func monitor(capacity int, cancels bool) props.Queue {
	var (
		mu      sync.Mutex
		changed = sync.NewCond(&mu)
		items   []uint64
		closed  bool
	)
	change := func(f func()) {
		mu.Lock()
		defer mu.Unlock()
		f()
		changed.Broadcast()
	}
	// when calls f until it succeeds or fails. Without a context, it calls it once.
	when := func(ctx context.Context, f func() (bool, error)) (bool, error) {
		if ctx != nil && cancels {
			defer context.AfterFunc(ctx, func() { change(func() {}) })()
		}
		mu.Lock()
		defer mu.Unlock()
		for {
			if ctx != nil && cancels && ctx.Err() != nil {
				return false, ctx.Err()
			}
			if ok, err := f(); ok || err != nil || ctx == nil {
				changed.Broadcast()
				return ok, err
			}
			changed.Wait()
		}
	}
	push := func(ctx context.Context, v uint64) (bool, error) {
		return when(ctx, func() (bool, error) {
			if closed {
				return false, errClosed
			}
			if len(items) == capacity {
				return false, nil
			}
			items = append(items, v)
			return true, nil
		})
	}
	pop := func(ctx context.Context) (v uint64, ok bool, err error) {
		ok, err = when(ctx, func() (bool, error) {
			if closed && (len(items) == 0 || ctx == nil) {
				return false, errClosed
			}
			if len(items) == 0 {
				return false, nil
			}
			v, items = items[0], items[1:]
			return true, nil
		})
		return v, ok, err
	}
	var noWait context.Context
	return props.Queue{
		TryPush: func(v uint64) (bool, error) { return push(noWait, v) },
		TryPop:  func() (uint64, bool, error) { return pop(noWait) },
		Push:    func(ctx context.Context, v uint64) error { _, err := push(ctx, v); return err },
		Pop:     func(ctx context.Context) (uint64, error) { v, _, err := pop(ctx); return v, err },
		Len:     func() int { return len(items) },
		Close:   func() error { change(func() { closed = true }); return nil },
		Extra:   []props.Action{{Name: "clear", Resets: true, Run: func(uint64) error { change(func() { items = nil }); return nil }}},
	}
}

// semaphores can be full and empty at once, while a call has taken from one semaphore and not yet given
// to the other.
func semaphores(capacity int) props.Queue {
	var (
		mu           sync.Mutex
		items        []uint64
		taken, ready = make(chan bool, capacity), make(chan bool, capacity)
	)
	put := func(v uint64) {
		mu.Lock()
		items = append(items, v)
		mu.Unlock()
		ready <- true
	}
	get := func() (v uint64) {
		mu.Lock()
		v, items = items[0], items[1:]
		mu.Unlock()
		<-taken
		return v
	}
	return props.Queue{
		TryPush: func(v uint64) (bool, error) {
			select {
			case taken <- true:
				put(v)
				return true, nil
			default:
				return false, nil
			}
		},
		TryPop: func() (uint64, bool, error) {
			select {
			case <-ready:
				return get(), true, nil
			default:
				return 0, false, nil
			}
		},
		Pop: func(ctx context.Context) (uint64, error) {
			select {
			case <-ready:
				return get(), nil
			case <-ctx.Done():
				return 0, ctx.Err()
			}
		},
	}
}

// lamport is safe for one producer and one consumer, and no more.
func lamport(capacity int) props.Queue {
	var head, tail atomic.Uint64
	items := make([]uint64, powerOfTwo(capacity))
	mask := uint64(len(items) - 1)
	return props.Queue{
		TryPush: func(v uint64) (bool, error) {
			t := tail.Load()
			if t-head.Load() > mask {
				return false, nil
			}
			items[t&mask] = v
			tail.Store(t + 1)
			return true, nil
		},
		TryPop: func() (uint64, bool, error) {
			h := head.Load()
			if h == tail.Load() {
				return 0, false, nil
			}
			v := items[h&mask]
			head.Store(h + 1)
			return v, true, nil
		},
		Len: func() int { return int(tail.Load() - head.Load()) },
	}
}

// polling adds blocking calls that try, pause, and try again.
func polling(q props.Queue, pause func()) props.Queue {
	q.Push = func(ctx context.Context, v uint64) error {
		for ; ctx.Err() == nil; pause() {
			if ok, err := q.TryPush(v); ok {
				return err
			}
		}
		return ctx.Err()
	}
	q.Pop = func(ctx context.Context) (uint64, error) {
		for ; ctx.Err() == nil; pause() {
			if v, ok, err := q.TryPop(); ok {
				return v, err
			}
		}
		return 0, ctx.Err()
	}
	return q
}

// server keeps its items in a goroutine, and has no Close to end it.
func server(capacity int) props.Queue {
	in, out := make(chan uint64), make(chan uint64)
	go func() {
		for items := []uint64{}; ; {
			take, give, oldest := in, out, uint64(0)
			if len(items) == capacity {
				take = nil
			}
			if len(items) == 0 {
				give = nil
			} else {
				oldest = items[0]
			}
			select {
			case v := <-take:
				items = append(items, v)
			case give <- oldest:
				items = items[1:]
			}
		}
	}()
	return props.Queue{Push: sender(in), Pop: receiver(out)}
}

func sender(c chan<- uint64) func(context.Context, uint64) error {
	return func(ctx context.Context, v uint64) error {
		select {
		case c <- v:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func receiver(c <-chan uint64) func(context.Context) (uint64, error) {
	return func(ctx context.Context) (uint64, error) {
		select {
		case v := <-c:
			return v, nil
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

// overwriting is a model.Queue under a lock, whose Pop looks again after every change.
func overwriting(capacity int) props.Queue {
	var mu sync.Mutex
	q, changed := model.Queue[uint64]{Capacity: capacity, Overwrites: true}, make(chan struct{})
	change := func(f func()) {
		mu.Lock()
		defer mu.Unlock()
		f()
		close(changed)
		changed = make(chan struct{})
	}
	tryPop := func() (v uint64, ok bool, next <-chan struct{}, err error) {
		mu.Lock()
		defer mu.Unlock()
		v, ok, err = q.TryPop()
		return v, ok, changed, err
	}
	tryPush := func(v uint64) (ok bool, err error) {
		change(func() { ok, err = q.TryPush(v) })
		return ok, err
	}
	return props.Queue{
		TryPush: tryPush,
		Push:    func(_ context.Context, v uint64) error { _, err := tryPush(v); return err },
		TryPop:  func() (uint64, bool, error) { v, ok, _, err := tryPop(); return v, ok, err },
		Pop: func(ctx context.Context) (uint64, error) {
			for {
				v, ok, next, err := tryPop()
				if ok || err != nil {
					return v, err
				}
				select {
				case <-next:
				case <-ctx.Done():
					return 0, ctx.Err()
				}
			}
		},
		Close: func() error { change(q.Close); return nil },
	}
}

func TestCorrectQueuesPass(t *testing.T) {
	for _, s := range correctQueues {
		t.Run(s.name, func(t *testing.T) {
			kindtest.MustPass(t, s.target(), "capacity 2; try-push; race 3 12 1; burst 4 3 2; close-race 3 8 3")
		})
	}
}
