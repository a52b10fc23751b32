package engine

import (
	"slices"
	"sync/atomic"
	"time"
)

// An Env is what the runner lends to a machine for one run.
type Env struct {
	// Thorough asks for every check, however slow. Replays are always thorough, and must find
	// whatever the same steps find without it.
	Thorough bool
	// Sketch is nil unless the run is being recorded for a report.
	Sketch *Sketch
	// Timeout is how long a step may take before the runner calls it a hang.
	Timeout time.Duration
	// Bubble runs a function under testing/synctest. It is nil where there is no *testing.T.
	Bubble func(func())

	ignored []Rule
	marks   [MaxMarks]int64
	work    uint64
	beats   atomic.Uint64

	forsaken bool
}

// Ignores reports whether the user has switched rule off. A machine that can go on soundly after
// breaking it does so. Otherwise it returns the violation, and the runner drops the run.
func (e *Env) Ignores(rule Rule) bool { return slices.Contains(e.ignored, rule) }

// Count adds n to a mark of the Spec.
func (e *Env) Count(mark int, n int) { e.marks[mark] += int64(n) }

// Peak raises a mark of the Spec to n.
func (e *Env) Peak(mark int, n int) { e.marks[mark] = max(e.marks[mark], int64(n)) }

// Spend books work beyond that of an everyday step, in units of one byte written. A generated run
// ends when it has spent its share, which keeps runs short without consulting a clock.
func (e *Env) Spend(work uint64) { e.work += work }

// Beat tells the watchdog that a long step is getting somewhere. Any goroutine may call it.
func (e *Env) Beat() { e.beats.Add(1) }

// Forsake says that the machine has left behind a goroutine which may still use it and this Env.
// The runner then touches neither again, and does not call Abort.
func (e *Env) Forsake() { e.forsaken = true }
