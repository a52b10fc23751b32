// Package hook is what rewritten code calls. Outside a controlled run each hook does just what the code
// that it replaces would.
//
// No other module may import an internal package, so a twin gets a copy of this one in its main module.
// It therefore imports only the standard library, and the two copies share one variable.
package hook

import (
	"reflect"
	"runtime"
	"sync/atomic"
	"time"
	_ "unsafe" // for linkname
)

// A Scheduler lets one goroutine of a run go on at a time. Its methods use no type of this package, so
// that both copies agree on them.
type Scheduler interface {
	// Enter reports whether the caller belongs to the run, and if so waits for its turn. Access and Turn
	// do that themselves, and the other methods must follow it.
	Enter() bool
	// Access comes before a use of shared memory. An odd site lies in the middle of a statement.
	Access(site uint32)
	// Turn counts n turns of a loop that may be a spin.
	Turn(n int)
	// Wait lets others run, and returns when ready holds. what names the thing waited for.
	Wait(what string, ready func() bool)
	// Block comes before a real wait on some ends of channels, and Enter after it. That wait must also
	// receive from the result, and then call Exit.
	Block(what string, ends []uintptr) <-chan struct{}
	// Exit ends a goroutine that has outlived its run.
	Exit()
	// Blocked reports whether a goroutine waits at that end of a channel.
	Blocked(end uintptr) bool
	// Choose returns one of some options. what says what they are.
	Choose(what string, options []int) int
	// Expect announces a goroutine, which must do its work inside the result.
	Expect() func(work func())
	// Deadline announces a timer.
	Deadline(at time.Time)
	// Pin adds to the count of reasons for which the caller must not be stopped.
	Pin(n int)
	// AtEnd has f called when no goroutine of the run is left.
	AtEnd(f func())
}

//go:linkname installed allocheck.scheduler
var installed atomic.Pointer[Scheduler]

// Install makes *s the scheduler, or none if s is nil.
func Install(s *Scheduler) { installed.Store(s) }

// current returns the scheduler of the caller's run, or nil if it is in none.
func current() Scheduler {
	if s := installed.Load(); s != nil && (*s).Enter() {
		return *s
	}
	return nil
}

// Access comes before a use of memory that may be shared. It returns true, to fit into a condition.
func Access(site uint32) bool {
	if s := installed.Load(); s != nil {
		(*s).Access(site)
	}
	return true
}

// Value stands between working out v and using it.
func Value[T any](site uint32, v T) T {
	Access(site)
	return v
}

// Update wraps the operand of x++ or x += y. Others may run between the load and the store, and what
// they store is then lost.
func Update[T any](site uint32, p *T) *T {
	if s := current(); s != nil {
		old := *p
		s.Access(site)
		*p = old
	}
	return p
}

// Turn begins the body of a loop that may be a spin.
func Turn() {
	if s := installed.Load(); s != nil {
		(*s).Turn(1)
	}
}

// turnsPerGosched makes a loop that yields count as a spin sooner than another.
const turnsPerGosched = 3

// Gosched replaces runtime.Gosched.
func Gosched() {
	if s := current(); s != nil {
		s.Turn(turnsPerGosched)
	} else {
		runtime.Gosched()
	}
}

// Go wraps the function of a go statement, whatever its type.
func Go[F any](f F) F {
	s, function := current(), reflect.ValueOf(f)
	if s == nil || function.IsNil() {
		return f
	}
	inside := s.Expect()
	if plain, ok := any(f).(func()); ok {
		return any(func() { inside(plain) }).(F)
	}
	call := function.Call
	if function.Type().IsVariadic() {
		call = function.CallSlice
	}
	return reflect.MakeFunc(function.Type(), func(args []reflect.Value) (results []reflect.Value) {
		inside(func() { call(args) })
		for i := range function.Type().NumOut() {
			results = append(results, reflect.Zero(function.Type().Out(i)))
		}
		return results
	}).Interface().(F)
}

// Expect comes before a go statement whose function is no value, as a generic one is not. The scheduler
// meets that goroutine at its first hook.
func Expect() {
	if s := current(); s != nil {
		s.Expect()
	}
}
