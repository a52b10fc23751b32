package engine

import (
	"context"
	"iter"
	"math"
	"time"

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
	e := enumeration{search: s, ctx: ctx, run: x.Execute, script: script.Script{Params: least}, over: empty.Violation != nil}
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
	run      func(context.Context, Job) (Result, error)
	alphabet []script.Step
	script   script.Script
	ops      int64
	over     bool
	err      error
}

// extend runs all scripts of the given length that begin with e.script and then one of steps. named
// is the highest name in e.script.
func (e *enumeration) extend(steps []script.Step, named script.Name, length int) {
	if e.config.Spawn != nil && e.delegate(Branch{Next: steps, Alphabet: e.alphabet, Named: named, Length: length}) {
		return
	}
	last := len(e.script.Steps) == length-1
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

// delegate has a child do the work of extend, since a message to it costs as much as ten runs. It
// reports false if the branch is too large to go without progress, or an ignored rule cut it short.
func (e *enumeration) delegate(b Branch) bool {
	const mostScripts = 10_000
	if below := b.Length - len(e.script.Steps) - 1; float64(len(b.Next))*math.Pow(float64(len(b.Alphabet)), float64(below)) > mostScripts {
		return false
	}
	if b.Stop = max(e.timeLeft(), 1); e.config.MaxOps > 0 {
		b.MaxOps = e.config.MaxOps - e.ops
	}
	r := e.execute(Job{Script: e.script, Branch: &b})
	if r.Ignored != "" {
		return false
	}
	e.count(&r)
	e.over = e.over || e.spent() // the child may have stopped short
	return true
}

func (e *enumeration) spent() bool {
	return e.ctx.Err() != nil || e.timeLeft() <= 0 || e.config.MaxOps > 0 && e.ops >= e.config.MaxOps
}

func (e *enumeration) execute(job Job) (r Result) {
	if e.over = e.over || e.spent(); !e.over {
		r, e.err = e.run(e.ctx, job)
		e.over = e.over || e.err != nil || r.Violation != nil || e.ctx.Err() != nil
	}
	return r
}

func (e *enumeration) count(r *Result) {
	e.ops += r.Tally.Ops
	e.record(r, nil)
}

// AttemptBranch is Attempt for a job that may have a Branch. It stops at the first script that
// breaks a rule, even an ignored one, after which the process may be unfit for more.
func (r *Runner) AttemptBranch(ctx context.Context, job Job) (Result, error) {
	b := job.Branch
	if b == nil {
		return r.Attempt(ctx, job)
	}
	s := &search{spec: r.spec, config: Config{Budget: b.Stop, MaxOps: b.MaxOps}, start: time.Now()}
	e := enumeration{search: s, ctx: ctx, alphabet: b.Alphabet, script: job.Script}
	var last Result
	e.run = func(ctx context.Context, job Job) (_ Result, err error) {
		last, err = r.Attempt(ctx, job)
		e.over = last.Ignored != ""
		return last, err
	}
	e.extend(b.Next, b.Named, b.Length)
	last.Tally = s.report.Tally
	return last, e.err
}
