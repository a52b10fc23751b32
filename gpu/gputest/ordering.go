package gputest

import (
	"bytes"
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

func streamRunsInOrder(r *rig) {
	s := r.stream()
	j := r.slow(s)
	r.ok(s.Memset(j.src, 0, j.size))
	r.holds(s, j.out, j.want)
	r.holds(s, j.src, filled(0, j.size))
}

func waitHoldsBackReader(r *rig) {
	first, second, e := r.stream(), r.stream(), r.event()
	j := r.slow(first)
	r.ok(first.Record(e))
	r.ok(second.Wait(e))
	r.holds(second, j.out, j.want)
}

func waitHoldsBackWriter(r *rig) {
	first, second, e := r.stream(), r.stream(), r.event()
	j := r.slow(first)
	r.ok(first.Record(e))
	r.ok(second.Wait(e))
	r.ok(second.Memset(j.src, 0, j.size))
	r.ok(second.Synchronize(r.t.Context()))
	r.holds(first, j.out, j.want)
	r.holds(first, j.src, filled(0, j.size))
}

// An event recorded after a wait stands for the wait too, though no work lies between.
func waitsChain(r *rig) {
	first, second, third, e, f := r.stream(), r.stream(), r.stream(), r.event(), r.event()
	j := r.slow(first)
	r.ok(first.Record(e))
	r.ok(second.Wait(e))
	r.ok(second.Record(f))
	r.ok(third.Wait(f))
	r.holds(third, j.out, j.want)
}

func freshEventIsDone(r *rig) {
	s, e := r.stream(), r.event()
	if done, err := e.Done(); !done || err != nil {
		r.t.Errorf("Done = %v, %v", done, err)
	}
	r.ok(e.Synchronize(r.t.Context()))
	r.ok(s.Wait(e))
	r.holds(s, r.upload(s, filled(4, 4)), filled(4, 4))
}

func waitKeepsWhatItCaptured(r *rig) {
	first, second, idle, e := r.stream(), r.stream(), r.stream(), r.event()
	j := r.slow(first)
	r.ok(first.Record(e))
	r.ok(second.Wait(e))
	r.ok(idle.Record(e))
	r.holds(second, j.out, j.want)
}

func recordReplaces(r *rig) {
	first, second, e := r.stream(), r.stream(), r.event()
	r.ok(second.Record(e))
	r.ok(e.Synchronize(r.t.Context()))
	j := r.slow(first)
	r.ok(first.Record(e))
	r.ok(second.Wait(e))
	r.holds(second, j.out, j.want)
}

// Each way for the host to wait makes a copy's bytes visible. A back end may wait differently for a
// context that cannot end.
func hostWaits(r *rig) {
	s, e, dst := r.stream(), r.event(), r.pinned(8)
	spin := func(done func() (bool, error)) func(context.Context) error {
		return func(context.Context) error {
			for {
				if ok, err := done(); ok || err != nil {
					return err
				}
				runtime.Gosched()
			}
		}
	}
	for _, wait := range []func(context.Context) error{s.Synchronize, e.Synchronize, r.Synchronize, spin(s.Done), spin(e.Done)} {
		for _, ctx := range []context.Context{r.t.Context(), context.Background()} {
			clear(dst.Writable())
			j := r.slow(s)
			r.ok(s.CopyToHost(dst, j.out))
			r.ok(s.Record(e))
			r.ok(wait(ctx))
			r.same(dst.Readable(), j.want)
		}
	}
}

// A watched context calls a function each time that it is asked whether it has ended.
type watched struct {
	context.Context
	asked func()
}

func (c watched) Done() <-chan struct{} {
	c.asked()
	return c.Context.Done()
}

func (c watched) Err() error {
	c.asked()
	return c.Context.Err()
}

// Recording an event again, here on a stream with no work, does not end a wait that has begun. A back end
// that polls is the one at risk, and it shows that it has begun by asking its context again and again.
func hostWaitKeepsWhatItCaptured(r *rig) {
	const polling = 16 // more than any would ask before it begins
	busy, idle, e, dst := r.stream(), r.stream(), r.event(), r.pinned(8)
	j := r.slow(busy)
	r.ok(busy.CopyToHost(dst, j.out))
	r.ok(busy.Record(e))
	var asked atomic.Int64
	var recording sync.WaitGroup
	var recordErr error
	err := e.Synchronize(watched{r.t.Context(), func() {
		if asked.Add(1) != polling {
			return
		}
		recorded, end := context.WithTimeout(r.t.Context(), time.Second) // the wait may hold a lock that Record needs
		recording.Go(func() {
			defer end()
			recordErr = idle.Record(e)
		})
		<-recorded.Done()
	}})
	recording.Wait()
	r.ok(errors.Join(err, recordErr))
	r.same(dst.Readable(), j.want)
}

func cancel(r *rig) {
	s, e, dst := r.stream(), r.event(), r.pinned(8)
	ended, end := context.WithCancel(r.t.Context())
	end()
	for _, wait := range []func(context.Context) error{s.Synchronize, e.Synchronize, r.Synchronize} {
		j := r.slow(s)
		r.ok(s.CopyToHost(dst, j.out))
		r.ok(s.Record(e))
		if err := wait(ended); err != nil { // nil is right too, if the work has finished
			r.fails("a cancelled wait", err, context.Canceled)
			r.ok(wait(r.t.Context()))
		}
		r.same(dst.Readable(), j.want)
	}
}

func closeWhileBusy(r *rig) {
	first, err := r.NewStream()
	r.ok(err)
	second, err := r.NewStream()
	r.ok(err)
	e, err := r.NewEvent()
	r.ok(err)
	dst := r.pinned(8)
	j := r.slow(first)
	r.ok(first.Record(e))
	r.ok(second.Wait(e))
	r.ok(second.CopyToHost(dst, j.out))
	r.ok(errors.Join(e.Close(), first.Close(), second.Close()))
	r.ok(r.Synchronize(r.t.Context()))
	r.same(dst.Readable(), j.want)
}

// Goroutines move between threads, which a back end with a context for each thread must survive.
func goroutines(r *rig) {
	shared := r.stream()
	var wg sync.WaitGroup
	for g := range 8 {
		own, e, p, host := r.stream(), r.event(), r.alloc(64), r.pinned(64)
		wg.Go(func() {
			for round := range 20 {
				value := byte(g*20 + round)
				runtime.Gosched()
				err := errors.Join(shared.Memset(p, value, 64), shared.Record(e), own.Wait(e),
					own.CopyToHost(host, p), own.Synchronize(r.t.Context()))
				if err != nil || !bytes.Equal(host.Readable(), filled(value, 64)) {
					r.t.Errorf("goroutine %d, round %d: error %v, or wrong bytes", g, round, err)
					return
				}
			}
		})
	}
	wg.Wait()
}
