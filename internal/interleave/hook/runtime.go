package hook

import (
	"math/rand"
	randv2 "math/rand/v2"
	"os"
	"runtime"
	"sync"
	_ "unsafe" // for linkname
)

// What the runtime would answer differently from one computer, or one run, to the next.

// TwinVariable is set in the environment of a twin.
const TwinVariable = "ALLOCHECK_TWIN"

var inTwin = os.Getenv(TwinVariable) != ""

// twinCores is what code is told in a twin, so that it takes its paths for several cores, and the same
// ones wherever a schedule is replayed.
const twinCores = 2

// NumCPU replaces runtime.NumCPU.
func NumCPU() int {
	if inTwin {
		return twinCores
	}
	return runtime.NumCPU()
}

// GOMAXPROCS replaces runtime.GOMAXPROCS.
func GOMAXPROCS(n int) int {
	if inTwin {
		return twinCores
	}
	return runtime.GOMAXPROCS(n)
}

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

// ProcPin replaces the runtime's procPin, after which it is fatal to block.
func ProcPin() int {
	if s := current(); s != nil {
		s.Pin(1)
		return 0
	}
	return procPin()
}

// ProcUnpin replaces the runtime's procUnpin.
func ProcUnpin() {
	if s := current(); s != nil {
		s.Pin(-1)
	} else {
		procUnpin()
	}
}

// Rand and RandV2 replace the functions of math/rand and math/rand/v2 by their methods.
var (
	Rand   = rand.New(source{})
	RandV2 = randv2.New(source{})
)

// N replaces that of math/rand/v2.
func N[Int ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr](n Int) Int {
	if n <= 0 {
		return randv2.N(n) // which panics
	}
	return Int(RandV2.Uint64N(uint64(n)))
}

// A source gives each run numbers that its schedule decides.
type source struct{}

var seeds = []int{0, 1, 2, 3}

func (source) Uint64() uint64 {
	s := current()
	if s == nil {
		return rand.Uint64()
	}
	run := stateOf(s)
	if run.random == nil {
		run.random = randv2.NewPCG(uint64(s.Choose("random seed", seeds)), 0)
	}
	return run.random.Uint64()
}

func (s source) Int63() int64 { return int64(s.Uint64() &^ (1 << 63)) }
func (source) Seed(int64)     {} // rand.Seed is not replaced

// A runState is what the hooks keep for one run. Only the goroutine whose turn it is uses it.
type runState struct {
	random   *randv2.PCG
	held     []sync.Locker
	changing []uintptr        // the maps and containers that a stopped goroutine is about to change
	writers  map[*RWMutex]int // that wait for the lock
	waiters  map[*Cond][]*bool
	pools    map[*Pool][]any
	keys     map[any]int // of maps, in the order in which they were first stored
}

var state *runState

func stateOf(s Scheduler) *runState {
	if state == nil {
		state = new(runState)
		s.AtEnd(func() {
			state.unlockAll()
			state = nil
		})
	}
	return state
}

// put stores in a map that may be nil.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
