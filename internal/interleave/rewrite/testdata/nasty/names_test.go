package nasty

import (
	"context"
	"math/rand"
	randv2 "math/rand/v2"
	. "sync"
	"testing"
	clock "time"
	"unsafe"
)

type guarded struct {
	Mutex
	*Cond
	Once
	pool   Pool
	shared struct{ RWMutex }
	all    Map
}

func TestSyncTypes(t *testing.T) {
	g := &guarded{Mutex: Mutex{}, pool: Pool{New: func() any { return 1 }}}
	g.Cond = NewCond(g)
	lock, unlock := g.Lock, (*Mutex).Unlock
	lock()
	go g.Do(func() {
		g.L.Lock()
		defer g.L.Unlock()
		g.all.Store(1, 2)
		g.Broadcast()
	})
	g.Wait()
	unlock(&g.Mutex)
	g.shared.RLocker().Lock()
	v, _ := g.all.Load(1)
	want(t, "2 1 false true 3", v, g.pool.Get(), g.shared.TryLock(), g.TryLock(), OnceValue(func() int { return 3 })())
	once := OnceFunc(func() { panic("once") })
	want(t, "once once", panicOf(once), panicOf(once))
	want(t, "8 24 12 16", unsafe.Sizeof(g.Mutex), unsafe.Sizeof(g.shared), unsafe.Sizeof(g.Once), unsafe.Sizeof(WaitGroup{}))
}

func TestTimers(t *testing.T) {
	sleep, done := clock.Sleep, make(chan int)
	sleep(1)
	timer := clock.AfterFunc(clock.Hour, func() { done <- 1 })
	(*clock.Timer).Reset(timer, clock.Hour)
	timer.Reset(1 << len(done))
	ctx, cancel := context.WithTimeout(func() (context.Context, clock.Duration) { return t.Context(), 1 }())
	defer cancel()
	first := <-done
	context.AfterFunc(ctx, func() { done <- 2 })
	want(t, "1 2", first, <-done)
}

func TestRandomNumbers(t *testing.T) {
	t.Setenv("GODEBUG", "randseednop=0")
	rand.Seed(1)
	own := rand.New(rand.NewSource(1))
	want(t, "true true true", rand.Intn(1000) == own.Intn(1000), rand.NormFloat64() == own.NormFloat64(), rand.Uint64() == own.Uint64())
	want(t, "0s 0", randv2.N(clock.Nanosecond), randv2.N[uint8](1))
}

//go:linkname pin runtime.procPin
func pin() int

//go:linkname unpin runtime.procUnpin
func unpin()

func TestPin(t *testing.T) {
	b := &box{}
	b.ok = pin() >= 0
	b.n++
	defer want(t, "true", b.ok)
	defer unpin()
}

func TestNamesThatTheRewriterWouldLike(t *testing.T) {
	b, _select, _range, _operand, _next0 := &box{}, 1, 2, 3, 4
	select {
	default:
		for b.m = range filled(1) {
			b.n += set(&b.m, _select+_range+_operand+_next0)
		}
	}
	want(t, "10", b.n)
}
