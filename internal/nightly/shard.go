package nightly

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
	// listingTime bounds the counting of a test's Checks. It may wait for ever for something that they do.
	listingTime time.Duration
}

type programKey struct {
	pkg    *fuzzers.Package
	engine string
}

type buildResult struct {
	program *fuzzers.Program
	err     error
}

// runShard runs this shard's jobs. An interrupt ends it early, with a report of what was done.
func runShard(ctx context.Context, o *options, patterns []string) (r *report, err error) {
	if len(patterns) == 0 {
		patterns = []string{"./..."}
	}
	packages, err := fuzzers.Discover(ctx, patterns...)
	if err != nil {
		return nil, err
	}
	s := &shardRun{options: o, programs: map[programKey]buildResult{}, listingTime: min(max(o.budget/10, 3*time.Second), time.Minute)}
	s.report.Shards = []string{fmt.Sprint(o.shard, "/", o.shards)}
	for _, p := range packages {
		if p.Err != nil && o.shard == 1 {
			s.record(&job{pkg: p, function: "package", engine: "all"}, result{Status: statusBroken, Note: p.Err.Error()})
		}
	}
	nothing := fmt.Errorf("%v has no fuzz function, and no test that makes a Check, that the flags admit", patterns)
	whole := *o
	if whole.shard, whole.shards = 1, 1; len(whole.jobs(packages))+len(s.report.Results) == 0 {
		return nil, nothing
	}
	if s.scratch, err = os.MkdirTemp("", "nightly"); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(s.scratch)) }()
	jobs := o.jobs(packages)
	if err := clearFailures(o.out); err != nil {
		return nil, err
	}
	if err := s.checkpoint(jobs); err != nil {
		return nil, err
	}
	done := s.runJobs(ctx, s.build(ctx, jobs))
	if o.cover && ctx.Err() == nil {
		s.measureCoverage(ctx, done)
	}
	if s.report.Corpus, err = trimCorpus(o.corpus); err == nil && o.shards == 1 && len(s.report.Results) == 0 {
		err = nothing
	}
	return &s.report, err
}

// checkpoint writes the report that is true if the process is killed now. Otherwise a kill would lose
// the failures so far, and leave the last night's report to pass for this one's.
func (s *shardRun) checkpoint(pending []*job) error {
	r := s.report
	r.Results = slices.Clone(r.Results)
	for _, j := range pending {
		r.Results = append(r.Results, j.named(result{Status: statusBroken, Note: "the run ended before this job did"}))
	}
	return r.write(s.out)
}

func (s *shardRun) program(j *job) *fuzzers.Program {
	return s.programs[programKey{j.pkg, j.engine}].program
}

// build builds what the jobs need, and returns those that can be run.
func (s *shardRun) build(ctx context.Context, jobs []*job) []*job {
	return slices.DeleteFunc(jobs, func(j *job) bool {
		key := programKey{j.pkg, j.engine}
		b, known := s.programs[key]
		if !known {
			fmt.Fprintf(s.progress, "building %s for %s\n", j.pkg.ImportPath, j.engine)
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
func (s *shardRun) runJobs(ctx context.Context, jobs []*job) (done []*job) {
	deadline := time.Now().Add(s.budget)
	plan := newSchedule(s.countChecks(ctx, jobs), s.budget, int(time.Now().Unix()/(24*60*60)))
	for len(plan.now) > 0 && ctx.Err() == nil {
		start := time.Now()
		j, limit := plan.next(deadline.Sub(start))
		r, err := s.runJob(ctx, j, limit)
		if r.Seconds = time.Since(start).Seconds(); err != nil {
			if r.Note = err.Error(); r.Status != statusFailed {
				r.Status = statusBroken
			}
		}
		s.record(j, r)
		fmt.Fprintf(s.progress, "%s, %s: %s after %.0f s\n", j.function, j.engine, r.Status, r.Seconds)
		done = append(done, j)
		plan.refill(time.Until(deadline))
		_ = s.checkpoint(plan.now) // the run goes on, and its last write reports what is wrong
	}
	for _, j := range slices.Concat(plan.now, plan.later) {
		s.record(j, result{Status: statusSkipped, Note: "no time was left for it"})
	}
	return done
}

func (s *shardRun) record(j *job, r result) { s.report.Results = append(s.report.Results, j.named(r)) }

func (j *job) named(r result) result {
	r.Package, r.Function, r.Engine, r.Checks = j.pkg.ImportPath, j.function, j.engine, j.census.count()
	return r
}
