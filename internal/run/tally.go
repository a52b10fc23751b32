package run

import (
	"fmt"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A Tally is what some runs reached.
type Tally struct {
	Runs     int64
	Ops      int64 // steps made
	Skipped  int64 // steps that did nothing
	Dropped  int64 // runs cut short by an ignored rule
	Work     int64 // the sum of machine.Env.AddWork
	Steps    [script.NumOps]int64
	Offered  [script.NumOps]bool
	Counters [machine.MaxCounters]int64
}

// Add takes in the runs of u.
func (t *Tally) Add(spec *machine.Spec, u *Tally) {
	t.Runs += u.Runs
	t.Ops += u.Ops
	t.Skipped += u.Skipped
	t.Dropped += u.Dropped
	t.Work += u.Work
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

// A Count is a named figure of a report.
type Count struct {
	Name string
	N    int64
}

// Reach is a Tally in words.
type Reach struct {
	Steps       []Count // by kind
	Counters    []Count
	Unexercised []string
}

// Reach names what the runs reached, and what they did not.
func (t *Tally) Reach(spec *machine.Spec) Reach {
	var r Reach
	for op, n := range t.Steps {
		if n > 0 {
			r.Steps = append(r.Steps, Count{script.Op(op).String(), n})
		} else if t.Offered[op] {
			r.Unexercised = append(r.Unexercised, fmt.Sprintf("the step %s", script.Op(op)))
		}
	}
	for i, counter := range spec.Counters {
		if t.Counters[i] > 0 {
			r.Counters = append(r.Counters, Count{counter.Name, t.Counters[i]})
		} else if counter.Never != "" {
			r.Unexercised = append(r.Unexercised, counter.Never)
		}
	}
	return r
}

// ByName returns counts as a map.
func ByName(counts []Count) map[string]int64 {
	m := make(map[string]int64, len(counts))
	for _, c := range counts {
		m[c.Name] = c.N
	}
	return m
}
