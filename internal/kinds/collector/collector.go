// Package collector is the step collect, which any kind whose targets are written in Go may offer.
package collector

import (
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"github.com/allocheck/allocheck/internal/gocode"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
)

const (
	// The first collection makes victims of what a sync.Pool holds, and runs finalizers. The second
	// frees what those have let go.
	collections = 2
	// A run that has a time limit makes the step only if it could afford this many.
	affordable = 8
)

var (
	// lastCost is how long the last step took. It grows with the whole process's heap, and not with the target's.
	lastCost atomic.Int64
	// stuckAt is one more than the number of finalizers and cleanups that had run when a wait for the rest was given up.
	stuckAt atomic.Uint64
)

// AppendVerb adds the step to a machine's verbs, unless a scheduler is in use, which cannot control finalizers.
func AppendVerb(verbs []machine.Verb, env *machine.Env) []machine.Verb {
	if env.Scheduler != nil {
		return verbs
	}
	return append(verbs, machine.Verb{Op: commondef.Collect, Weight: 1, Slow: true, Flaky: true, Rare: true, Added: true})
}

// Collect makes the step. It must be called outside any bubble, since finalizers run on the real clock.
func Collect(env *machine.Env) machine.Outcome {
	if env.Scheduler != nil {
		return machine.Skipped
	}
	if cost := lastCost.Load(); env.Pace != nil && time.Duration(affordable*cost) > env.Pace.Left() {
		lastCost.Store(cost - cost/affordable) // it may only have been delayed, so it is tried again in the end
		return machine.Skipped
	}
	start := time.Now()
	for range collections {
		runtime.GC()
		env.Heartbeat()
		awaitFinalizers(env.Timeout / 10)
	}
	lastCost.Store(int64(time.Since(start)))
	return machine.Done
}

// awaitFinalizers waits for the finalizers and cleanups that are due. Any code in the process may have one
// that blocks, so it gives up after limit, and does not wait for the same one again.
func awaitFinalizers(limit time.Duration) {
	samples := []metrics.Sample{
		{Name: "/gc/finalizers/queued:finalizers"}, {Name: "/gc/cleanups/queued:cleanups"},
		{Name: "/gc/finalizers/executed:finalizers"}, {Name: "/gc/cleanups/executed:cleanups"},
	}
	if metrics.Read(samples); samples[0].Value.Kind() == metrics.KindBad {
		awaitOwnFinalizers(limit)
		return
	}
	due := samples[0].Value.Uint64() + samples[1].Value.Uint64()
	for start := time.Now(); ; metrics.Read(samples) {
		done := samples[2].Value.Uint64() + samples[3].Value.Uint64()
		if done >= due || stuckAt.Load() == done+1 {
			return
		}
		if time.Since(start) > limit {
			stuckAt.Store(done + 1)
			return
		}
		time.Sleep(10 * time.Microsecond)
	}
}

// awaitOwnFinalizers is for Go 1.25, which lacks those counts. It takes another collection to queue a finalizer
// and a cleanup behind the others, and waits for the two.
func awaitOwnFinalizers(limit time.Duration) {
	if stuckAt.Load() != 0 {
		return
	}
	type mark struct{ _ *byte } // with a pointer, so that it shares its memory with nothing
	ran := make(chan bool, 2)
	runtime.SetFinalizer(new(mark), func(*mark) {
		ran <- true
		stuckAt.Store(0)
	})
	runtime.AddCleanup(new(mark), func(ran chan bool) { ran <- true }, ran)
	runtime.GC()
	giveUp := time.After(limit)
	for range cap(ran) {
		select {
		case <-ran:
		case <-giveUp:
			stuckAt.Store(1)
			return
		}
	}
}

// WriteCode writes the step as plain Go. live are the variables that must stay reachable meanwhile.
func WriteCode(w *gocode.Writer, live ...string) {
	w.Helper("collect", `func() { // and give finalizers and cleanups their turn
	for range 2 {
		runtime.GC()
		for range 100_000 {
			runtime.Gosched()
		}
	}
}`)
	w.Line("collect()")
	for _, variable := range live {
		w.Line("runtime.KeepAlive(%s)", variable)
	}
}
