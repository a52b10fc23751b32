// Package rapidprop checks a target with rapid, as a state machine.
//
// rapid draws everything: the constructor's arguments, each instance's mix of steps and sizes, and
// each step, which may repeat. A test case opens some thirty instances, one after another, so that
// rapid's default of a hundred cases goes a long way.
package rapidprop

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"pgregory.net/rapid"

	"github.com/allocheck/allocheck/internal/bridge"
	"github.com/allocheck/allocheck/internal/generate/loops"
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/search"
	"github.com/allocheck/allocheck/props"
)

// mostInstances stops RAPID_STEPS from multiplying both the instances and their steps.
const mostInstances = 48

// Property returns a property for rapid.Check, rapid.MakeCheck or rapid.MakeFuzz.
//
// A failure is shrunk to a script, saved under testdata/allocheck/NAME, where NAME is the test's,
// and replayed first from then on. rapid shrinks its own draws as well, and logs them.
//
// rapid's settings choose the seed and the number of cases, so the options Seed, Budget and Parallel
// have no effect. MaxOps limits the steps of one case. Isolate, Interleave, Exhaustive and Trace are errors.
func Property(target props.Target, opts ...props.Option) func(*rapid.T) {
	var (
		mu    sync.Mutex // one instance is open at a time, however many tests share the property
		tests = map[string]*test{}
	)
	return func(t *rapid.T) {
		t.Helper()
		mu.Lock()
		defer mu.Unlock()
		if tests[t.Name()] == nil {
			tests[t.Name()] = newTest(t, target, opts)
		}
		x, outcome := tests[t.Name()], new(outcome)
		// Deferred, so that a failure counts even if rapid then runs out of data, as it does under
		// MakeFuzz. rapid tells failures apart by their stacks, so all come from this one line.
		defer func() {
			t.Helper()
			if message := x.judge(t, outcome); message != "" {
				t.Fatal(message)
			}
		}()
		if !x.settled {
			x.run(t, outcome)
		}
	}
}

// A test is what a property remembers from case to case.
type test struct {
	checker *bridge.Checker
	// message is the first failure. rapid meets it again all through its shrinking, and wants the
	// same words each time.
	message string
	// settled makes the message the answer to every later case, without touching the target: the
	// description is faulty, or the failure is a hang, or rapid could only call it flaky.
	settled bool
}

// An outcome is what came of the last instance of a case.
type outcome struct {
	run.Result
	err error
}

func newTest(t *rapid.T, target props.Target, opts []props.Option) *test {
	checker, err := bridge.NewChecker(handle.Target(target).Unwrap(), opts, search.Config{})
	var saved *bridge.Verdict
	if err == nil {
		saved, err = checker.ReplaySaved(t.Context(), t.Name())
	}
	switch {
	case errors.Is(err, run.ErrSkipped):
		return &test{settled: true}
	case err != nil:
		return &test{message: "allocheck: " + err.Error(), settled: true}
	case saved != nil:
		return &test{message: "\n" + saved.Account, settled: true}
	}
	return &test{checker: checker}
}

// judge returns what is wrong with a case, if anything.
func (x *test) judge(t *rapid.T, o *outcome) string {
	switch {
	case x.settled:
	case o.Violation != nil && x.message != "":
		x.settled = bridge.Harms(o.Violation)
	case errors.Is(o.err, run.ErrSkipped): // the test is marked as skipped, and its other cases do nothing
		x.settled = true
	case o.Violation != nil:
		verdict := x.checker.ShrinkAndSave(t.Context(), o.Result, t.Name(), "rapid")
		x.message, x.settled = "\n"+verdict.Account, !verdict.Repeatable()
	default:
		err := cmp.Or(o.err, x.checker.CheckGranted())
		if err == nil {
			return ""
		}
		x.message, x.settled = "allocheck: "+err.Error(), true
	}
	return x.message
}

// run opens instances until one fails. Each is an action of an outer machine, so that rapid can
// drop one that passed in one go.
func (x *test) run(t *rapid.T, o *outcome) {
	instances, ops, most := 0, int64(0), x.checker.Config.MaxOps
	open := func(t *rapid.T) {
		if o.Violation == nil && o.err == nil && instances < mostInstances && (most == 0 || ops < most) {
			x.instance(t, o)
			instances, ops = instances+1, ops+o.Tally.Ops
		}
	}
	t.Repeat(map[string]func(*rapid.T){"open": open})
}

// instance is the state machine proper.
func (x *test) instance(t *rapid.T, o *outcome) {
	t.Helper()
	plan := generator(
		func(d loops.Draws) loops.Plan { return loops.DrawPlan(d, x.checker.Spec) },
		func(p loops.Plan) string { return fmt.Sprintf("%+v", p) },
	).Draw(t, "plan").value
	session := x.checker.Open(t.Context(), plan)
	defer func() { o.Result, o.err = session.End() }()
	verbs := session.Verbs
	if len(verbs) == 0 {
		return
	}
	mix := generator(
		func(d loops.Draws) []loops.Action { return loops.DrawActions(d, plan, verbs) },
		func(mix []loops.Action) string { return fmt.Sprint(len(mix), " actions") },
	).Draw(t, "mix").value

	actions := make(map[string]func(*rapid.T), len(mix))
	for i, action := range mix {
		steps := generator(action.Draw, func(p loops.Loop) string { return p.Describe(verbs) })
		actions[fmt.Sprintf("%02d %s", i, action.Name)] = func(t *rapid.T) {
			session.Do(steps.Draw(t, "steps").value)
		}
	}
	t.Repeat(actions)
}

// A drawn value prints in rapid's log as its describe function says.
type drawn[T any] struct {
	value    T
	describe func(T) string
}

func (d drawn[T]) GoString() string { return d.describe(d.value) }

// below[n] draws a number under n.
var below = func() (all [loops.MaxDraw + 1]*rapid.Generator[int]) {
	for n := range all {
		all[n] = rapid.IntRange(0, max(n-1, 0))
	}
	return all
}()

func generator[T any](draw func(loops.Draws) T, describe func(T) string) *rapid.Generator[drawn[T]] {
	return rapid.Custom(func(t *rapid.T) drawn[T] {
		return drawn[T]{draw(func(n int) int { return below[n].Draw(t, "") }), describe}
	})
}
