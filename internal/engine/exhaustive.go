package engine

import (
	"context"

	"github.com/allocheck/allocheck/internal/script"
)

// enumerate runs every script over the machine's small values, on the target's least capacity,
// shortest first. Workers share out the scripts by their first step.
func (s *search) enumerate(ctx context.Context, x Executor, worker, workers int) error {
	var least script.Params
	for i, r := range s.spec.Params {
		least[i] = r.Min
	}
	empty, err := x.Execute(ctx, Job{Script: script.Script{Params: least}, Explain: true})
	if err != nil {
		return err
	}
	if worker == 0 || empty.Violation != nil {
		s.record(&empty, nil)
	}
	e := enumeration{search: s, ctx: ctx, executor: x, script: script.Script{Params: least}, over: empty.Violation != nil}
	e.alphabet = alphabet(empty.Verbs)
	for length := 1; length <= s.config.Exhaustive; length++ {
		for i := worker; i < len(e.alphabet); i += workers {
			e.extend(e.alphabet[i], 0, length)
		}
		if e.over {
			s.mu.Lock()
			s.report.Enumerated = min(s.report.Enumerated, length-1)
			s.mu.Unlock()
			break
		}
	}
	return e.err
}

// alphabet lists every step over the verbs' small values, without its name.
func alphabet(verbs []Verb) []script.Step {
	var all []script.Step
	for _, v := range verbs {
		steps := []script.Step{{Op: v.Op, Label: v.Label}}
		for i := range v.Op.NumArgs() {
			var longer []script.Step
			for _, step := range steps {
				for _, step.Args[i] = range v.Small[i] {
					longer = append(longer, step)
				}
			}
			steps = longer
		}
		all = append(all, steps...)
	}
	return all
}

type enumeration struct {
	*search
	ctx      context.Context
	executor Executor
	alphabet []script.Step
	script   script.Script
	ops      int64
	over     bool
	err      error
}

// extend runs all scripts of the given length that begin with e.script and then step. named is the
// highest name in e.script.
func (e *enumeration) extend(step script.Step, named script.Name, length int) {
	first, last := script.Name(0), script.Name(0)
	switch step.Op.Role() {
	case script.Defines:
		named++
		first, last = named, named
	case script.Uses:
		first, last = 1, named
	}
	for step.Name = first; step.Name <= last && !e.over; step.Name++ {
		e.script.Steps = append(e.script.Steps, step)
		if e.try(length) && len(e.script.Steps) < length {
			for _, next := range e.alphabet {
				e.extend(next, named, length)
			}
		}
		e.script.Steps = e.script.Steps[:len(e.script.Steps)-1]
	}
}

// try runs e.script, and reports whether its last step did anything: if not, its extensions are
// all shorter scripts.
func (e *enumeration) try(length int) bool {
	if e.ctx.Err() != nil || e.timeLeft() <= 0 || e.config.MaxOps > 0 && e.ops >= e.config.MaxOps {
		e.over = true
		return false
	}
	r, err := e.executor.Execute(e.ctx, Job{Script: e.script})
	e.err, e.over = err, err != nil || r.Violation != nil || e.ctx.Err() != nil
	whole := r.Given == len(e.script.Steps)
	if r.Violation != nil || whole && len(e.script.Steps) == length {
		e.ops += r.Tally.Ops
		e.record(&r, nil)
	}
	return whole && r.Tally.Dropped == 0
}
