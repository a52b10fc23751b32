package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/allocheck/allocheck/internal/fuzzers"
)

// A night is one shard's run.
type night struct {
	*options
	scratch  string
	programs map[programKey]built
	report   report
}

type programKey struct {
	pkg    *fuzzers.Package
	engine string
}

type built struct {
	program *fuzzers.Program
	err     error
}

// fuzz runs the shard. An interrupt ends it early, with a report of what was done.
func fuzz(ctx context.Context, o *options) (r *report, err error) {
	patterns := o.args
	if len(patterns) == 0 {
		patterns = []string{"./..."}
	}
	packages, err := fuzzers.Discover(ctx, patterns...)
	if err != nil {
		return nil, err
	}
	whole := *o
	if whole.shard, whole.shards = 1, 1; len(whole.jobs(packages)) == 0 {
		return nil, fmt.Errorf("%v has no fuzz function that the flags admit", patterns)
	}
	n := &night{options: o, programs: map[programKey]built{}}
	n.report.Shards = []string{fmt.Sprint(o.shard, "/", o.shards)}
	if n.scratch, err = os.MkdirTemp("", "nightly"); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(n.scratch)) }()
	if err := clearFailures(o.out); err != nil {
		return nil, err
	}
	jobs := n.build(ctx, o.jobs(packages))
	done, later := n.spend(ctx, jobs)
	for _, j := range later {
		n.record(j, result{Status: statusSkipped, Note: "no time was left for it"})
	}
	if o.cover && ctx.Err() == nil {
		n.measureCoverage(ctx, done)
	}
	n.report.Corpus, err = trimCorpus(o.corpus)
	return &n.report, err
}

// build builds what the jobs need, and returns those that can be run.
func (n *night) build(ctx context.Context, jobs []job) []job {
	return slices.DeleteFunc(jobs, func(j job) bool {
		key := programKey{j.pkg, j.engine}
		b, known := n.programs[key]
		if !known {
			fmt.Fprintf(os.Stderr, "building %s for %s\n", j.pkg.ImportPath, j.engine)
			if j.engine == engineTests {
				b.program, b.err = n.buildTests(ctx, j.pkg)
			} else {
				b.program, b.err = fuzzers.Build(ctx, fuzzers.Engine(j.engine), j.pkg, n.scratch)
			}
			n.programs[key] = b
		}
		switch {
		case errors.Is(b.err, fuzzers.ErrMissing) && !n.insist:
			n.record(j, result{Status: statusSkipped, Note: b.err.Error()})
		case b.err != nil:
			n.record(j, result{Status: statusBroken, Note: b.err.Error()})
		}
		return b.err != nil
	})
}

func (n *night) buildTests(ctx context.Context, p *fuzzers.Package, flags ...string) (*fuzzers.Program, error) {
	dir, err := os.MkdirTemp(n.scratch, "build")
	if err != nil {
		return nil, err
	}
	program := &fuzzers.Program{Path: filepath.Join(dir, "tests")}
	_, err = fuzzers.Output(ctx, p.Dir, "go", append([]string{"test", "-c", "-vet=off", "-o", program.Path}, flags...)...)
	return program, err
}

// spend runs jobs in turn, until the budget is spent or an interrupt comes.
func (n *night) spend(ctx context.Context, jobs []job) (done, later []job) {
	deadline := time.Now().Add(n.budget)
	jobs, later = afford(jobs, n.budget, int(time.Now().Unix()/(24*60*60)))
	for len(jobs) > 0 && ctx.Err() == nil {
		j, start := jobs[0], time.Now()
		r, err := n.runJob(ctx, j, slice(jobs, time.Until(deadline)))
		if r.Seconds = time.Since(start).Seconds(); err != nil {
			if r.Note = err.Error(); r.Status != statusFailed {
				r.Status = statusBroken
			}
		}
		n.record(j, r)
		fmt.Fprintf(os.Stderr, "%s, %s: %s after %.0f s\n", j.function, j.engine, r.Status, r.Seconds)
		if done, jobs = append(done, j), jobs[1:]; len(later) > 0 && time.Until(deadline) > leastSlice*time.Duration(len(jobs)+1) {
			jobs, later = append(slices.Clip(jobs), later[0]), later[1:] // a failure has left time for one more
		}
	}
	return done, slices.Concat(jobs, later)
}

func (n *night) record(j job, r result) {
	r.Package, r.Function, r.Engine = j.pkg.ImportPath, j.function, j.engine
	n.report.Results = append(n.report.Results, r)
}
