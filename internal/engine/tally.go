package engine

import (
	"fmt"

	"github.com/allocheck/allocheck/internal/script"
)

// MaxMarks is the most marks that a Spec has.
const MaxMarks = 24

// A Mark is a state or an event that runs should reach.
type Mark struct {
	Name  string // as a pass reports it: "times full"
	Peak  bool   // the most in any run, and not the sum over runs
	Never string // what was never exercised if it stays 0; empty if that says nothing of this target
}

// A Tally is what some runs reached.
type Tally struct {
	Runs    int64
	Ops     int64 // steps made
	Skipped int64 // steps that did nothing
	Dropped int64 // runs cut short by an ignored rule
	Work    int64 // booked with Env.Spend
	Steps   [script.NumOps]int64
	Offered [script.NumOps]bool
	Marks   [MaxMarks]int64
}

// Add takes in the runs of u.
func (t *Tally) Add(spec *Spec, u *Tally) {
	t.Runs += u.Runs
	t.Ops += u.Ops
	t.Skipped += u.Skipped
	t.Dropped += u.Dropped
	t.Work += u.Work
	for op := range t.Steps {
		t.Steps[op] += u.Steps[op]
		t.Offered[op] = t.Offered[op] || u.Offered[op]
	}
	t.addMarks(spec, &u.Marks)
}

func (t *Tally) addMarks(spec *Spec, marks *[MaxMarks]int64) {
	for i := range spec.Marks {
		if spec.Marks[i].Peak {
			t.Marks[i] = max(t.Marks[i], marks[i])
		} else {
			t.Marks[i] += marks[i]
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
	Marks       []Count
	Unexercised []string
}

// Reach names what the runs reached, and what they did not.
func (t *Tally) Reach(spec *Spec) Reach {
	var r Reach
	for op, n := range t.Steps {
		if n > 0 {
			r.Steps = append(r.Steps, Count{script.Op(op).String(), n})
		} else if t.Offered[op] {
			r.Unexercised = append(r.Unexercised, fmt.Sprintf("the step %s", script.Op(op)))
		}
	}
	for i, mark := range spec.Marks {
		if t.Marks[i] > 0 {
			r.Marks = append(r.Marks, Count{mark.Name, t.Marks[i]})
		} else if mark.Never != "" {
			r.Unexercised = append(r.Unexercised, mark.Never)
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
