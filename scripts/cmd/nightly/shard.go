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

// A shardRun is the state of one shard while it builds and runs its jobs.
type shardRun struct {
	*options
	scratch  string
	programs map[programKey]buildResult
	report   report
}

type programKey struct {
	pkg    *fuzzers.Package
	engine string
}

type buildResult struct {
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
	s := &shardRun{options: o, programs: map[programKey]buildResult{}}
	s.report.Shards = []string{fmt.Sprint(o.shard, "/", o.shards)}
	if s.scratch, err = os.MkdirTemp("", "nightly"); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(s.scratch)) }()
	if err := clearFailures(o.out); err != nil {
		return nil, err
	}
	jobs := s.build(ctx, o.jobs(packages))
	done, later := s.runJobs(ctx, jobs)
	for _, j := range later {
		s.record(j, result{Status: statusSkipped, Note: "no time was left for it"})
	}
	if o.cover && ctx.Err() == nil {
		s.measureCoverage(ctx, done)
	}
	s.report.Corpus, err = trimCorpus(o.corpus)
	return &s.report, err
}

// build builds what the jobs need, and returns those that can be run.
func (s *shardRun) build(ctx context.Context, jobs []job) []job {
	return slices.DeleteFunc(jobs, func(j job) bool {
		key := programKey{j.pkg, j.engine}
		b, known := s.programs[key]
		if !known {
			fmt.Fprintf(os.Stderr, "building %s for %s\n", j.pkg.ImportPath, j.engine)
			if j.engine == engineTests {
				b.program, b.err = s.buildTests(ctx, j.pkg)
			} else {
				b.program, b.err = fuzzers.Build(ctx, fuzzers.Engine(j.engine), j.pkg, s.scratch)
			}
			s.programs[key] = b
		}
		switch {
		case errors.Is(b.err, fuzzers.ErrMissing) && !s.enginesNamed:
			s.record(j, result{Status: statusSkipped, Note: b.err.Error()})
		case b.err != nil:
			s.record(j, result{Status: statusBroken, Note: b.err.Error()})
		}
		return b.err != nil
	})
}

func (s *shardRun) buildTests(ctx context.Context, p *fuzzers.Package, flags ...string) (*fuzzers.Program, error) {
	dir, err := os.MkdirTemp(s.scratch, "build")
	if err != nil {
		return nil, err
	}
	program := &fuzzers.Program{Path: filepath.Join(dir, "tests")}
	_, err = fuzzers.Output(ctx, p.Dir, "go", append([]string{"test", "-c", "-vet=off", "-o", program.Path}, flags...)...)
	return program, err
}

// runJobs runs jobs in turn, until the budget is used up or an interrupt comes.
func (s *shardRun) runJobs(ctx context.Context, jobs []job) (done, later []job) {
	deadline := time.Now().Add(s.budget)
	jobs, later = selectJobs(jobs, s.budget, int(time.Now().Unix()/(24*60*60)))
	for len(jobs) > 0 && ctx.Err() == nil {
		j, start := jobs[0], time.Now()
		r, err := s.runJob(ctx, j, timeShare(jobs, time.Until(deadline)))
		if r.Seconds = time.Since(start).Seconds(); err != nil {
			if r.Note = err.Error(); r.Status != statusFailed {
				r.Status = statusBroken
			}
		}
		s.record(j, r)
		fmt.Fprintf(os.Stderr, "%s, %s: %s after %.0f s\n", j.function, j.engine, r.Status, r.Seconds)
		if done, jobs = append(done, j), jobs[1:]; len(later) > 0 && time.Until(deadline) > minJobTime*time.Duration(len(jobs)+1) {
			jobs, later = append(slices.Clip(jobs), later[0]), later[1:] // a failure has left time for one more
		}
	}
	return done, slices.Concat(jobs, later)
}

func (s *shardRun) record(j job, r result) {
	r.Package, r.Function, r.Engine = j.pkg.ImportPath, j.function, j.engine
	s.report.Results = append(s.report.Results, r)
}
