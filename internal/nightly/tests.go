package nightly

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/allocheck/allocheck/internal/fuzzers"
	"github.com/allocheck/allocheck/internal/nightly/share"
)

// A test always runs whole, as under `go test -run`, since its subtests may depend on one another. It
// runs once with Checks that only record themselves, to count them, and then in rounds with new seeds.

const (
	// graceTime is how long a test may take beyond its share of the time, to end a round and shrink what it found.
	graceTime = 10 * time.Minute
	// listingBudget is ALLOCHECK_BUDGET while Checks are counted. A test may make some only if there is one.
	listingBudget = 20 * time.Millisecond
)

// A round is one run of a test.
type round struct {
	fuzzers.Exit
	tests  []*testLog
	checks []share.Check // those that began
}

// A census is what is known of a test's Checks.
type census struct {
	checks []share.Check
	// unrecorded counts the Checks of a release of props that knows no share.Plan.
	unrecorded int
	// partial is set if the test failed or was stopped while they were counted, so that there may be more.
	partial bool
}

func (c *census) count() int { return max(len(c.checks), c.unrecorded) }

// update takes in a round in which no Check was skipped.
func (c *census) update(r *round) {
	if len(r.checks) >= len(c.checks) {
		c.checks = r.checks
	}
	if len(c.checks) == 0 {
		c.unrecorded = len(passAccount.FindAllString(r.Log, -1))
	}
	c.partial = r.Failed || r.Interrupted
}

// runRound runs a job's test in the folder of w.
func (s *shardRun) runRound(ctx context.Context, j *job, w *workspace, plan *share.Plan, budget time.Duration) (*round, error) {
	if err := plan.Write(w.root); err != nil {
		return nil, err
	}
	// One subtest at a time, so that each knows how much time the others have left it.
	cmd := exec.Command(s.program(j).Path, "-test.run=^"+j.function+"$", "-test.v=test2json", "-test.parallel=1", "-test.paniconexit0",
		fmt.Sprint("-test.timeout=", budget+graceTime))
	cmd.Dir = w.dir
	cmd.Env = append(cmd.Environ(), share.Variable+"="+w.root, fmt.Sprint("ALLOCHECK_SEED=", rand.Uint32()), fmt.Sprint("ALLOCHECK_BUDGET=", budget))
	exit, err := fuzzers.Supervise(ctx, cmd, budget+2*graceTime, time.Second, nil)
	if err != nil {
		return nil, err
	}
	r := &round{Exit: exit, tests: splitLog(exit.Log)}
	r.Log = withoutFrames(r.Log)
	if r.Interrupted && ctx.Err() != nil {
		if err := r.dropInterrupted(w); err != nil {
			return nil, err
		}
	}
	r.checks, err = share.Recorded(w.root)
	return r, err
}

// dropInterrupted forgets the test that an interrupt ended, unless it had saved a failure.
func (r *round) dropInterrupted(w *workspace) error {
	scripts, err := savedScripts(w.dir)
	r.tests = slices.DeleteFunc(r.tests, func(t *testLog) bool {
		return t.verdict == verdictDied && !slices.ContainsFunc(scripts, func(name string) bool {
			return path.Dir(name) == folderOf(t.name) && !slices.Contains(w.before, name)
		})
	})
	r.Failed = slices.ContainsFunc(r.tests, (*testLog).failed)
	return err
}

// countChecks weighs each test by its Checks, and drops those that turn out to make none.
func (s *shardRun) countChecks(ctx context.Context, jobs []*job) []*job {
	return slices.DeleteFunc(jobs, func(j *job) bool {
		if j.uses&fuzzers.UsesCheck == 0 || ctx.Err() != nil {
			return false
		}
		ctx, cancel := context.WithTimeout(ctx, s.listingTime)
		defer cancel()
		var r *round
		err := s.inWorkspace(j, func(w *workspace) (err error) {
			r, err = s.runRound(ctx, j, w, &share.Plan{List: true}, listingBudget)
			if err == nil && r.Failed && !r.Interrupted && len(r.checks) > 0 { // it may look at what a Check did, so let each do a little
				j.census.update(r)
				r, err = s.runRound(ctx, j, w, &share.Plan{}, listingBudget)
			}
			return err
		})
		if err != nil {
			s.record(j, result{Status: statusBroken, Note: err.Error()})
			return true
		}
		j.census.update(r)
		if j.onlyChecks() {
			j.weight = 0
		}
		j.weight = max(j.weight+j.census.count(), 1)
		// One that failed or skipped anything may have been on its way to a Check.
		return j.onlyChecks() && j.census.count() == 0 && !j.census.partial && len(r.tests) > 0 && gaps(r.tests) == ""
	})
}

// runTest runs rounds until the time is up, or one fails.
func (s *shardRun) runTest(ctx context.Context, j *job, limit time.Duration) (res result, err error) {
	res.Status = statusPassed
	deadline := time.Now().Add(limit)
	var longest time.Duration
	err = s.inWorkspace(j, func(w *workspace) error {
		for ctx.Err() == nil {
			start := time.Now()
			budget := max(deadline.Sub(start), time.Millisecond)
			trial := j.census.partial
			if trial {
				budget /= 10 // the rest is for a round that knows them all
			}
			checks := max(j.census.count(), 1)
			plan := &share.Plan{Deadline: start.Add(budget), Checks: checks, Least: budget / time.Duration(2*checks)}
			r, err := s.runRound(ctx, j, w, plan, max(budget/time.Duration(max(j.census.unrecorded, 1)), time.Millisecond))
			if err != nil {
				return err
			}
			res.Execs++
			j.census.update(r)
			took := time.Since(start)
			if took > longest || r.Failed {
				longest, res.Note = took, gaps(r.tests)
			}
			switch {
			case r.Failed:
				res.Status = statusFailed
				if res.Failures, err = s.testFailures(j, w, r); err != nil {
					return err
				}
				plan.Deadline, plan.Skip = deadline, r.checks
				return s.runHiddenChecks(ctx, j, plan, &res)
			case ctx.Err() == nil && !j.checkedAnything(r):
				res.Status, res.Note = statusSkipped, cmp.Or(res.Note, "it made no Check\n"+r.Log)
				return nil
			case trial:
			case j.finite() || time.Until(deadline) < max(limit/20, took/2):
				return nil
			}
		}
		return nil
	})
	return res, err
}

// runHiddenChecks runs the Checks that a failure kept from beginning: it ends its test, and a crash ends all.
func (s *shardRun) runHiddenChecks(ctx context.Context, j *job, plan *share.Plan, res *result) error {
	for progress := len(plan.Skip) > 0; progress && len(plan.Skip) < len(j.census.checks) && ctx.Err() == nil; {
		// In a new workspace, or a Check would replay the script of another in the same test.
		err := s.inWorkspace(j, func(w *workspace) error {
			plan.Checks = len(j.census.checks) - len(plan.Skip)
			r, err := s.runRound(ctx, j, w, plan, max(time.Until(plan.Deadline), plan.Least*time.Duration(len(j.census.checks)), time.Millisecond))
			if err != nil {
				return err
			}
			r.tests = slices.DeleteFunc(r.tests, func(t *testLog) bool { return !r.isNew(t, plan.Skip) })
			plan.Skip, progress = append(plan.Skip, r.checks...), len(r.checks) > 0
			if slices.ContainsFunc(r.tests, (*testLog).failed) {
				var more []failure
				more, err = s.testFailures(j, w, r)
				res.Failures = append(res.Failures, more...)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if missed := len(j.census.checks) - len(plan.Skip); missed > 0 {
		res.Note = strings.TrimSpace(fmt.Sprintf("%d of its %d Checks never began.\n%s", missed, len(j.census.checks), res.Note))
	}
	return nil
}

// checkError matches what a Check prints when it fails its test without a script.
var checkError = regexp.MustCompile(`\.go:\d+: allocheck: `)

// isNew reports whether a test's verdict, in a round that skipped some Checks, says anything that earlier
// rounds did not. Any other failure is known, or may be the test's answer to a Check that was skipped.
func (r *round) isNew(t *testLog, skipped []share.Check) bool {
	within := func(c share.Check) bool { return c.Test == t.name || strings.HasPrefix(c.Test, t.name+"/") }
	byCheck := t.verdict == verdictDied || mentionedScript.MatchString(t.output) || checkError.MatchString(t.output)
	return byCheck && lastCheck(r.checks, t.name) > 0 || slices.ContainsFunc(r.checks, within) && !slices.ContainsFunc(skipped, within)
}

// testFailures keeps what shows the failures of a round.
func (s *shardRun) testFailures(j *job, w *workspace, r *round) ([]failure, error) {
	var sources []source
	for _, t := range r.tests {
		if !t.failedByItself(r.tests) && (!t.failed() || !mentionedScript.MatchString(t.output)) {
			continue
		}
		from := source{test: t.name, output: t.output, ending: testFailed}
		if t.verdict == verdictDied {
			from.ending = processDied
		}
		if lastCheck(j.census.checks, t.name) > 1 {
			from.check = lastCheck(r.checks, t.name)
		}
		sources = append(sources, from)
	}
	if len(sources) == 0 { // it failed outside any test, as in TestMain
		sources = []source{{test: j.function, output: r.Log}}
	}
	return s.keepFailures(j, w, sources, r.Log)
}

// lastCheck returns the number of a test's last Check among some, or 0.
func lastCheck(checks []share.Check, test string) (number int) {
	for _, c := range checks {
		if c.Test == test {
			number = c.Number
		}
	}
	return number
}

// checkedAnything reports whether a round that did not fail came to the harness in a test that was not skipped.
func (j *job) checkedAnything(r *round) bool {
	return slices.ContainsFunc(r.tests, func(t *testLog) bool {
		if !j.onlyChecks() { // a property leaves no record, so any test without subtests will do
			return t.verdict == verdictPass && (lastCheck(r.checks, t.name) > 0 ||
				!slices.ContainsFunc(r.tests, func(sub *testLog) bool { return strings.HasPrefix(sub.name, t.name+"/") }))
		}
		return passAccount.MatchString(t.output) || t.verdict == verdictPass && lastCheck(r.checks, t.name) > 0
	})
}

// finite reports whether another round would only repeat the last.
func (j *job) finite() bool {
	return j.onlyChecks() && len(j.census.checks) > 0 && !slices.ContainsFunc(j.census.checks, func(c share.Check) bool { return !c.Finite })
}
