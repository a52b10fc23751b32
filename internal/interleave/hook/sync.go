package hook

import (
	"sync"
	"sync/atomic"
)

// The rest of package sync. Each type is as large as the real one, since programs pad round them.

// A Cond replaces sync.Cond, which it is for the waiters outside the run.
type Cond sync.Cond

// NewCond replaces sync.NewCond.
func NewCond(l sync.Locker) *Cond { return &Cond{L: l} }

// Wait is that of sync.Cond.
func (c *Cond) Wait() {
	s := current()
	if s == nil {
		(*sync.Cond)(c).Wait()
		return
	}
	const what = "a signal"
	s.Wait(what, nil)
	run, signalled := stateOf(s), false
	put(&run.waiters, c, append(run.waiters[c], &signalled))
	c.L.Unlock()
	s.Wait(what, func() bool { return signalled })
	c.L.Lock()
}

// Signal is that of sync.Cond.
func (c *Cond) Signal() {
	if !c.wakeOldest() {
		(*sync.Cond)(c).Signal()
	}
}

// Broadcast is that of sync.Cond.
func (c *Cond) Broadcast() {
	for c.wakeOldest() {
		continue
	}
	(*sync.Cond)(c).Broadcast()
}

// wakeOldest wakes a waiter of the caller's run, and reports whether there was one.
func (c *Cond) wakeOldest() bool {
	s := current()
	if s == nil || len(stateOf(s).waiters[c]) == 0 {
		return false
	}
	waiters := stateOf(s).waiters
	*waiters[c][0], waiters[c] = true, waiters[c][1:]
	return true
}

// A WaitGroup replaces sync.WaitGroup. It holds no real one, which would belong to one bubble.
type WaitGroup struct {
	count   atomic.Int32
	rounds  atomic.Uint32                 // how often the count has come to 0
	emptied atomic.Pointer[chan struct{}] // closed then, for the waiters outside the run
}

// Add is that of sync.WaitGroup.
func (g *WaitGroup) Add(n int) {
	current()
	switch count := g.count.Add(int32(n)); {
	case count < 0:
		panic("sync: negative WaitGroup counter")
	case count == 0:
		g.rounds.Add(1)
		if emptied := g.emptied.Swap(nil); emptied != nil {
			close(*emptied)
		}
	}
}

// Done is that of sync.WaitGroup.
func (g *WaitGroup) Done() { g.Add(-1) }

// Go is that of sync.WaitGroup.
func (g *WaitGroup) Go(f func()) {
	g.Add(1)
	go Go(func() {
		defer g.Done()
		f()
	})()
}

// Wait is that of sync.WaitGroup.
func (g *WaitGroup) Wait() {
	if s := current(); s != nil {
		const what = "a WaitGroup"
		if s.Wait(what, nil); g.count.Load() > 0 {
			round := g.rounds.Load()
			s.Wait(what, func() bool { return g.rounds.Load() != round })
		}
		return
	}
	for g.count.Load() > 0 {
		fresh := make(chan struct{})
		g.emptied.CompareAndSwap(nil, &fresh)
		if emptied := g.emptied.Load(); emptied != nil && g.count.Load() > 0 {
			<-*emptied
		}
	}
}

// A Once replaces sync.Once.
type Once struct {
	done atomic.Bool
	mu   Mutex
}

// Do is that of sync.Once.
func (o *Once) Do(f func()) {
	if o.done.Load() {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.done.Load() {
		defer o.done.Store(true)
		f()
	}
}

// OnceFunc replaces sync.OnceFunc.
func OnceFunc(f func()) func() {
	var first Once
	call := sync.OnceFunc(f) // keeps the results or the panic, while first does the waiting
	return func() {
		first.Do(call)
		call()
	}
}

// OnceValue replaces sync.OnceValue.
func OnceValue[T any](f func() T) func() T {
	var v T
	call := OnceFunc(func() { v = f() })
	return func() T {
		call()
		return v
	}
}

// OnceValues replaces sync.OnceValues.
func OnceValues[T, U any](f func() (T, U)) func() (T, U) {
	var (
		t T
		u U
	)
	call := OnceFunc(func() { t, u = f() })
	return func() (T, U) {
		call()
		return t, u
	}
}

// A Pool replaces sync.Pool. In a run it is a stack that starts empty, so what is put comes straight back.
type Pool sync.Pool

// Put is that of sync.Pool.
func (p *Pool) Put(x any) {
	if s := current(); s == nil {
		(*sync.Pool)(p).Put(x)
	} else if run := stateOf(s); x != nil {
		put(&run.pools, p, append(run.pools[p], x))
	}
}

// Get is that of sync.Pool.
func (p *Pool) Get() (x any) {
	s := current()
	if s == nil {
		return (*sync.Pool)(p).Get()
	}
	pools := stateOf(s).pools
	if stack := pools[p]; len(stack) > 0 {
		x, pools[p] = stack[len(stack)-1], stack[:len(stack)-1]
	} else if p.New != nil {
		x = p.New()
	}
	return x
}
