package search

import (
	"context"
	"time"

	"github.com/allocheck/allocheck/internal/generate"
	"github.com/allocheck/allocheck/internal/generate/guide"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
)

const (
	// How often a search reports progress, and fits its runs to the target's speed.
	batchPause = 100 * time.Millisecond
	// However short the budget, a search makes this many runs before it says that nothing was granted.
	leastRuns = 64
	// A search that ignores hangs leaks a goroutine with each, and so gives up after this many.
	mostIgnoredHangs = 8
	// How many of the runs that passed are played again after a failure, to see if they still do.
	recheckedRuns = 200
)

// sample plays this worker's share of the runs. Each blind run depends on the seed and its number alone. With
// MaxOps they are played in order, and otherwise as the target's speed suggests.
func (s *search) sample(ctx context.Context, x Executor, worker, workers int) error {
	maxOps := s.opsFor(worker, workers)
	if s.config.MaxOps > 0 && maxOps == 0 {
		return nil
	}
	first := Batch{Seed: s.config.Seed, First: uint64(worker), Stride: uint64(workers)}
	var (
		done      run.Tally
		passed    *Batch
		knowledge guide.Knowledge
	)
	defer s.noteThresholds(&knowledge)
	for hangs := 0; ctx.Err() == nil && hangs < mostIgnoredHangs; {
		b := first
		b.First += uint64(done.Runs-done.Guided+done.PassedOver-done.Repeated) * b.Stride
		b.Knowledge, b.FirstGuided, b.Repeatable = &knowledge, first.First+uint64(done.Guided)*b.Stride, maxOps > 0
		b.Pause, b.Teardown = batchPause, done.Teardown
		if maxOps > 0 {
			b.MaxOps = max(maxOps-done.Ops, 0)
		}
		if left := s.timeLeft(); left <= 0 || maxOps > 0 && (b.MaxOps == 0 || done.Runs > maxOps+leastRuns) {
			if done.Granted() || done.Runs >= leastRuns {
				break
			}
			b.MaxRuns = 1
		} else if s.config.Budget > 0 {
			if b.Stop = left; maxOps == 0 {
				b.fitToSpeed(s.config.Budget, time.Since(s.start), &done)
			}
		}
		knowledge.Schedule.Unfinished = true
		r, err := s.execute(ctx, x, b, &done)
		if knowledge.Schedule.Unfinished && r.Tally.Guided > 0 {
			knowledge.Schedule.Dropped()
		}
		done.Add(&s.spec, &r.Tally)
		if again := first; done.Runs-done.Guided > 1 && done.PassedOver+done.Cut == 0 {
			again.MaxRuns = min(done.Runs-done.Guided-1, recheckedRuns)
			passed = &again
		}
		if err == nil && failsInRace(&r) {
			s.preferPlainSteps(ctx, x, &r, done.Runs-done.Guided-1, first)
		}
		if s.record(&r, passed); err != nil || r.Violation != nil {
			return err
		}
		if r.Ignored == machine.RuleHang && s.config.Spawn == nil {
			hangs++
		}
	}
	return nil
}

// noteThresholds reports those that only the default of MaxSize has kept out of reach.
func (s *search) noteThresholds(k *guide.Knowledge) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if limit := s.spec.DefaultMaxSize; limit > 0 && s.report.Thresholds == nil {
		s.report.MaxSize, s.report.Thresholds = limit, k.Above(limit)
	}
}

// opsFor returns a worker's share of MaxOps.
func (s *search) opsFor(worker, workers int) int64 {
	return (s.config.MaxOps + int64(workers-1-worker)) / int64(workers)
}

// execute runs a batch. One of a set number of runs is left as it is, since those are counted.
func (s *search) execute(ctx context.Context, x Executor, b Batch, done *run.Tally) (run.Result, error) {
	if s.config.Sample != nil && b.MaxRuns == 0 {
		return s.config.Sample(ctx, x, b, done)
	}
	return x.Execute(ctx, Job{Batch: &b})
}

func failsInRace(r *run.Result) bool {
	steps := r.Script.Steps
	return r.Violation != nil && r.Violation.Rule != machine.RuleHang && r.Violation.EndedTest == machine.TestGoesOn &&
		len(steps) > 0 && steps[len(steps)-1].Op.HasEffort()
}

// preferPlainSteps follows a failure in a race. A race makes thousands of calls, so where few plain runs
// have come before it, it often meets a bug that needs no goroutines. If runs without races show one,
// that is the finding.
func (s *search) preferPlainSteps(ctx context.Context, x Executor, raced *run.Result, passedRuns int64, b Batch) {
	b.NoSlow = true
	switch {
	case raced.History != nil: // runs are slow and few there, and the next job has a new process
		b.MaxOps, b.Stop, passedRuns = 100_000, 2*time.Second, 0
	case passedRuns*int64(b.Stride) < generate.PlainRuns:
		b.MaxRuns, b.Stop = generate.PlainRuns, max(s.config.Budget/4, batchPause)
	default:
		return
	}
	// A failure in a run that has passed before shows only what the race has left behind.
	if r, err := x.Execute(ctx, Job{Batch: &b}); err == nil && r.Violation != nil && r.Tally.Runs > passedRuns {
		r.Tally, r.Labels = raced.Tally, raced.Labels
		*raced = r
	}
}
