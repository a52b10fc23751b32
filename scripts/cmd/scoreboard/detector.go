package main

import (
	"reflect"
	"runtime"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/search"
)

// A findDetector notices the moment at which an engine turns from searching to shrinking, without slowing a
// single step. Every engine shrinks with search.Reduce, which begins by asking the target for its Spec.
type findDetector struct {
	machine.Target
	found func()
}

func (d *findDetector) Spec() (machine.Spec, error) {
	callers := make([]uintptr, 8)
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers)])
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); frame.Function == reduceName {
			d.found()
		}
	}
	return d.Target.Spec()
}

var reduceName = runtime.FuncForPC(reflect.ValueOf(search.Reduce).Pointer()).Name()
