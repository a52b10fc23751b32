package clib

import (
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
)

// Each kind of library has one way to lose a run, or the rest of one, through no fault of its own.
// These are the counters of such runs.
const (
	cutShortCounter = "runs cut short while the library filled a huge block"
	unopenedCounter = "runs in a region that allocheck_open refused"
)

// A lossy target has one of those as its last counter.
type lossy struct {
	machine.Target
	lib     *library
	counter string
	lost    func() bool // if set, it reports whether the instance just opened is to be counted
	index   int         // of the counter, once Spec has been called
}

func (t *lossy) Spec() (machine.Spec, error) {
	spec, err := t.Target.Spec()
	t.index = len(spec.Counters)
	spec.Counters = append(slices.Clip(spec.Counters), machine.Counter{Name: t.counter})
	return spec, err
}

func (t *lossy) Open(env *machine.Env, p script.Params) (machine.Machine, error) {
	if env.WantsCode() {
		env.NoteAddresses(t.lib.entries())
	}
	m, err := t.Target.Open(env, p)
	if t.lost != nil && t.lost() {
		env.Count(t.index, 1)
	}
	return m, err
}

// Untested says what a check of a library left out by losing runs, or returns "".
func Untested(reach run.Reach) string {
	counts := run.ByName(reach.Counters)
	if n := counts[cutShortCounter]; n > 0 {
		return fmt.Sprintf("the rest of %s in which filling a huge block took more than the step timeout or the cap on memory", runs(n))
	}
	if n := counts[unopenedCounter]; n > 0 {
		return fmt.Sprintf("the steps of %s in a region that allocheck_open refused (see --min-capacity)", runs(n))
	}
	return ""
}

func runs(n int64) string {
	if n == 1 {
		return "1 run"
	}
	return fmt.Sprint(n, " runs")
}
