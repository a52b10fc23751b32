package engine

import (
	"context"
	"iter"
	"slices"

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
	var firsts []script.Step
	for i := worker; i < len(e.alphabet); i += workers {
		firsts = append(firsts, e.alphabet[i])
	}
	for length := 1; length <= s.config.Exhaustive; length++ {
		e.extend(firsts, 0, length)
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

// extend runs all scripts of the given length that begin with e.script and then one of steps. named
// is the highest name in e.script.
func (e *enumeration) extend(steps []script.Step, named script.Name, length int) {
	last := len(e.script.Steps) == length-1
	if last && e.config.Spawn != nil && e.tryEndings(slices.Collect(withNames(steps, named))) {
		return
	}
	for step := range withNames(steps, named) {
		e.script.Steps = append(e.script.Steps, step)
		if e.try(last) && !last {
			e.extend(e.alphabet, max(named, step.Name), length)
		}
		if e.script.Steps = e.script.Steps[:len(e.script.Steps)-1]; e.over {
			return
		}
	}
}

// withNames yields each step with each name that it may have, where named is the highest so far.
func withNames(steps []script.Step, named script.Name) iter.Seq[script.Step] {
	return func(yield func(script.Step) bool) {
		for _, step := range steps {
			first, last := script.Name(0), script.Name(0)
			switch step.Op.Role() {
			case script.Defines:
				first, last = named+1, named+1
			case script.Uses:
				first, last = 1, named
			}
			for step.Name = first; step.Name <= last; step.Name++ {
				if !yield(step) {
					return
				}
			}
		}
	}
}

// try runs e.script, and reports whether its last step did anything: if not, its extensions are
// all shorter scripts. It counts only if it has the full length.
func (e *enumeration) try(full bool) bool {
	r := e.execute(Job{Script: e.script})
	whole := r.Given == len(e.script.Steps)
	if r.Violation != nil || whole && full {
		e.count(&r)
	}
	return whole && r.Tally.Dropped == 0
}

// tryEndings runs e.script with each of the endings in one job, since a message to a child costs
// as much as several runs. It reports false if an ignored rule cut the job short.
func (e *enumeration) tryEndings(endings []script.Step) bool {
	if len(endings) == 0 {
		return true
	}
	r := e.execute(Job{Script: e.script, Endings: endings})
	if r.Ignored == "" {
		e.count(&r)
	}
	return r.Ignored == ""
}

func (e *enumeration) execute(job Job) (r Result) {
	if e.over = e.over || e.ctx.Err() != nil || e.timeLeft() <= 0 || e.config.MaxOps > 0 && e.ops >= e.config.MaxOps; !e.over {
		r, e.err = e.executor.Execute(e.ctx, job)
		e.over = e.err != nil || r.Violation != nil || e.ctx.Err() != nil
	}
	return r
}

func (e *enumeration) count(r *Result) {
	e.ops += r.Tally.Ops
	e.record(r, nil)
}

// AttemptEndings is Attempt for a job that may have Endings. It stops at the first that breaks a
// rule, and its tally leaves out those that did nothing.
func (r *Runner) AttemptEndings(ctx context.Context, job Job) (Result, error) {
	if len(job.Endings) == 0 {
		return r.Attempt(ctx, job)
	}
	var all Result
	stem := len(job.Script.Steps)
	for _, ending := range job.Endings {
		job.Script.Steps = append(job.Script.Steps[:stem], ending)
		one, err := r.Attempt(ctx, job)
		if err != nil || one.Violation != nil || one.Ignored != "" {
			one.Tally.Add(&r.spec, &all.Tally)
			return one, err
		}
		if one.Given > stem {
			all.Tally.Add(&r.spec, &one.Tally)
		}
	}
	return all, nil
}
