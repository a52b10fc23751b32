package run

import (
	"runtime/debug"

	"github.com/allocheck/allocheck/internal/machine"
)

// CatchFrame is how a stack dump shows a goroutine that runs under Catch.
const CatchFrame = "/internal/run.Catch("

// Catch calls f, and sets *v if it panics, faults on memory or ends the goroutine. A machine puts
// it around any goroutine of its own that calls the target.
func Catch(v **machine.Violation, stack bool, f func()) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	returned := false
	defer func() {
		if returned {
			return
		}
		switch cause := recover().(type) {
		case *machine.Violation:
			*v = cause
			return
		case nil:
			*v = goroutineEnded()
		case interface{ Addr() uintptr }:
			*v = machine.RuleCrash.Broke("memory fault at address %#x", cause.Addr())
			(*v).Advice = isolateAdvice
		default:
			*v = machine.RulePanic.Broke("%v", cause)
			(*v).EndedTest = misplacedEnd((*v).Message)
		}
		if stack {
			(*v).Stack = TrimStack(string(debug.Stack()))
		}
	}()
	f()
	returned = true
}
