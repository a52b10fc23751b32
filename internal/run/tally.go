package run

import (
	"cmp"
	"strings"
	"time"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A Tally is what some runs reached.
type Tally struct {
	Runs    int64
	Ops     int64 // steps made
	Skipped int64 // steps that did nothing
	Dropped int64 // runs cut short by an ignored rule
	Cut     int64 // runs cut short for lack of time
	Work    int64 // the sum of machine.Env.AddWork
	// Under a scheduler:
	Schedules int64 // runs
	Scripts   int64 // that those were of
	Choices   int64 // that the scheduler had between goroutines
	// Whether those of sched.Stats held for some run.
	Hooked, Capped, LateTimers bool

	Steps    [script.NumOps]int64
	Offered  [script.NumOps]bool
	Counters [machine.MaxCounters]int64
	Ignored  [machine.MaxRules]int64 // how often each ignored rule was broken, by its Index

	// What a search has learnt of the target's speed, and done about it.
	Teardown   TeardownCost  // the latest
	Plain      Timing        // of sampled runs without slow steps
	CutTime    time.Duration // of sampled runs that were cut short, with good reason
	PassedOver int64         // sampled runs that were not worth opening an instance for
	Repeated   int64         // runs that were played again, having been cut short in vain
	Guided     int64         // runs that were not blind ones
}

// Add takes in the runs of u.
func (t *Tally) Add(spec *machine.Spec, u *Tally) {
	t.Runs += u.Runs
	t.Ops += u.Ops
	t.Skipped += u.Skipped
	t.Dropped += u.Dropped
	t.Cut += u.Cut
	t.Work += u.Work
	t.Schedules += u.Schedules
	t.Scripts += u.Scripts
	t.Choices += u.Choices
	t.Hooked, t.Capped, t.LateTimers = t.Hooked || u.Hooked, t.Capped || u.Capped, t.LateTimers || u.LateTimers
	t.Teardown = cmp.Or(u.Teardown, t.Teardown)
	t.Plain.Add(u.Plain)
	t.CutTime += u.CutTime
	t.PassedOver += u.PassedOver
	t.Repeated += u.Repeated
	t.Guided += u.Guided
	for rule := range t.Ignored {
		t.Ignored[rule] += u.Ignored[rule]
	}
	for op := range t.Steps {
		t.Steps[op] += u.Steps[op]
		t.Offered[op] = t.Offered[op] || u.Offered[op]
	}
	t.addCounts(spec, &u.Counters)
}

// Granted reports whether the target has granted anything. If not, nothing has been checked.
func (t *Tally) Granted() bool { return t.Counters[0] > 0 }

// addRun takes in what a machine has counted in one run.
func (t *Tally) addRun(spec *machine.Spec, env *machine.Env) {
	t.addCounts(spec, env.Counts())
	t.Work += int64(env.Work())
	for _, rule := range env.Ignored {
		t.Ignored[rule.Index()] += env.TakeIgnored(rule)
	}
}

func (t *Tally) addCounts(spec *machine.Spec, counts *[machine.MaxCounters]int64) {
	for i := range spec.Counters {
		if spec.Counters[i].Peak {
			t.Counters[i] = max(t.Counters[i], counts[i])
		} else {
			t.Counters[i] += counts[i]
		}
	}
}

// A Timing is how long some runs took, from open to close.
type Timing struct {
	Runs, Ops       int64
	Total, Shortest time.Duration
}

// Add takes in the runs of u.
func (t *Timing) Add(u Timing) {
	if t.Runs == 0 || u.Runs > 0 && u.Shortest < t.Shortest {
		t.Shortest = u.Shortest
	}
	t.Runs, t.Ops, t.Total = t.Runs+u.Runs, t.Ops+u.Ops, t.Total+u.Total
}

// A Label is a step that the user has named, such as an action, and how often it was made.
type Label struct {
	Op   script.Op
	Name string
	N    int64
}

// Labels are those that a target has offered. They are no part of a Tally, which holds no pointers so
// that a child process can keep one in shared memory.
type Labels []Label

// Add takes in the counts of more.
func (l *Labels) Add(more Labels) {
	for _, label := range more {
		l.add(label)
	}
}

func (l *Labels) add(label Label) {
	for i := range *l {
		if known := &(*l)[i]; known.Op == label.Op && strings.EqualFold(known.Name, label.Name) {
			known.N += label.N
			return
		}
	}
	*l = append(*l, label)
}
