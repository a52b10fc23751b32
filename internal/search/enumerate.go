package search

import (
	"context"
	"math"
	"time"

	"github.com/allocheck/allocheck/internal/generate"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
)

// enumerate runs every script over the machine's small values, on the target's least capacity,
// shortest first. Workers share out the scripts by their first step.
func (s *search) enumerate(ctx context.Context, x Executor, worker, workers int) error {
	var least script.Params
	for i, r := range s.spec.Params {
		least[i] = r.Min
	}
	first := Job{Script: script.Script{Params: least}, Explain: true}
	if s.config.Interleave != nil {
		first.Schedules = &Schedules{Own: true}
	}
	empty, err := x.Execute(ctx, first)
	if err != nil {
		return err
	}
	if worker == 0 || empty.Violation != nil {
		s.record(&empty, nil)
	}
	e := enumeration{search: s, ctx: ctx, do: x.Execute, script: script.Script{Params: least}, over: empty.Violation != nil}
	e.alphabet = generate.Alphabet(empty.Verbs)
	var firsts []script.Step
	for i := worker; i < len(e.alphabet); i += workers {
		firsts = append(firsts, e.alphabet[i])
	}
	for length := 1; length <= s.config.Exhaustive; length++ {
		e.extend(firsts, 0, length)
		if e.over {
			s.completedAtMost(length - 1)
			break
		}
	}
	return e.err
}

func (s *search) completedAtMost(length int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.report.Enumerated = min(s.report.Enumerated, length)
}

// An enumeration walks the tree of scripts depth first, and runs each.
type enumeration struct {
	*search
	ctx      context.Context
	do       func(context.Context, Job) (run.Result, error)
	alphabet []script.Step
	script   script.Script
	ops      int64
	over     bool
	err      error
}

// extend runs all scripts of the given length that begin with e.script and then one of steps. named
// is the highest name in e.script.
func (e *enumeration) extend(steps []script.Step, named script.Name, length int) {
	if e.config.Spawn != nil && e.config.Interleave == nil && e.delegate(Branch{Next: steps, Alphabet: e.alphabet, Named: named, Length: length}) {
		return
	}
	last := len(e.script.Steps) == length-1
	next := generate.WithNames(steps, named)
	if e.config.Interleave != nil {
		next = generate.InGoroutines(next, e.script.Steps, last)
	}
	for step := range next {
		e.script.Steps = append(e.script.Steps, step)
		if e.try(last) && !last {
			e.extend(e.alphabet, max(named, step.Name), length)
		}
		if e.script.Steps = e.script.Steps[:len(e.script.Steps)-1]; e.over {
			return
		}
	}
}

// try runs e.script, and reports whether its last step did anything: if not, its extensions are
// all shorter scripts. It counts only if it has the full length.
func (e *enumeration) try(full bool) bool {
	job := Job{Script: e.script}
	if e.config.Interleave != nil {
		job.Schedules = &Schedules{Bounded: math.MaxInt64, Preemptions: e.config.Preemptions, Stop: max(e.timeLeft(), 1), Enumerates: true}
	}
	r := e.execute(job)
	whole := r.Given == len(e.script.Steps)
	if job.Schedules != nil && whole && r.Violation == nil && !r.Scheduling.Complete {
		e.completedAtMost(len(e.script.Steps) - 1)
	}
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
	e.over = e.over || e.outOfBudget() // the child may have stopped short
	return true
}

func (e *enumeration) outOfBudget() bool {
	return e.ctx.Err() != nil || e.timeLeft() <= 0 || e.config.MaxOps > 0 && e.ops >= e.config.MaxOps
}

func (e *enumeration) execute(job Job) (r run.Result) {
	if e.over = e.over || e.outOfBudget(); !e.over {
		r, e.err = e.do(e.ctx, job)
		e.over = e.over || e.err != nil || r.Violation != nil || e.ctx.Err() != nil
	}
	return r
}

func (e *enumeration) count(r *run.Result) {
	e.ops += r.Tally.Ops
	e.record(r, nil)
}

// doBranch runs the scripts of a job's Branch. It stops at the first that breaks a rule, even an
// ignored one, after which the process may be unfit for more.
func (x *InProcess) doBranch(ctx context.Context, job Job) (run.Result, error) {
	b := job.Branch
	s := &search{spec: *x.Spec(), config: Config{Budget: b.Stop, MaxOps: b.MaxOps}, start: time.Now()}
	e := enumeration{search: s, ctx: ctx, alphabet: b.Alphabet, script: job.Script}
	var last run.Result
	e.do = func(ctx context.Context, job Job) (_ run.Result, err error) {
		last, err = x.Do(ctx, job)
		e.over = last.Ignored != ""
		return last, err
	}
	e.extend(b.Next, b.Named, b.Length)
	last.Tally, last.Labels = s.report.Tally, s.labels
	return last, e.err
}
