package nightly

import (
	"slices"
	"strings"
	"time"

	"github.com/allocheck/allocheck/internal/fuzzers"
)

// engineTests is the value of --engines for the test functions that use the default engine, rapid or gopter.
const engineTests = "tests"

var allEngines = []string{string(fuzzers.Native), string(fuzzers.GoFuzz), string(fuzzers.LibFuzzer), engineTests}

// A job is one function under one engine.
type job struct {
	pkg      *fuzzers.Package
	function string
	engine   string
	weight   int // its share of the budget: 1 for a fuzzer, and 1 for each Check

	// For a test:
	uses   fuzzers.Uses
	census census
}

// onlyChecks reports whether a job is a test without rapid or gopter, and so can do with any budget.
func (j *job) onlyChecks() bool { return j.uses == fuzzers.UsesCheck }

const (
	// minJobTime is the time that a fuzzer needs to start, read its corpus and do some good.
	minJobTime = 3 * time.Second
	// minCheckTime is kept for each Check, if half the budget is enough for that.
	minCheckTime = 250 * time.Millisecond
)

// jobs returns this shard's jobs. They depend only on the source and the flags, so shards agree on
// them without communicating.
func (o *options) jobs(packages []*fuzzers.Package) []*job {
	var all []*job
	for _, p := range packages {
		add := func(j job) {
			if j.pkg = p; slices.Contains(o.engines, j.engine) && o.run.MatchString(j.function) {
				all = append(all, &j)
			}
		}
		addFuzzers := func(engine fuzzers.Engine, functions []string) {
			for _, function := range functions {
				add(job{function: function, engine: string(engine), weight: 1})
			}
		}
		addFuzzers(fuzzers.Native, p.Native)
		addFuzzers(fuzzers.GoFuzz, p.Bare)
		addFuzzers(fuzzers.LibFuzzer, p.Bare)
		for _, test := range p.Tests {
			// A test beside many fuzz functions is likely to cover as many targets.
			add(job{function: test.Name, engine: engineTests, weight: max(len(p.Native)/3, 1), uses: test.Uses})
		}
	}
	// The heaviest jobs are assigned first, each to the shard with the least load.
	slices.SortStableFunc(all, func(a, b *job) int { return b.weight - a.weight })
	loads := make([]int, min(o.shards, len(all)))
	var mine []*job
	for _, j := range all {
		shard := slices.Index(loads, slices.Min(loads))
		if loads[shard] += j.weight; shard == o.shard-1 {
			mine = append(mine, j)
		}
	}
	// A function's engines follow one another, and each starts from what the last has found.
	slices.SortStableFunc(mine, func(a, b *job) int {
		return strings.Compare(a.pkg.ImportPath+" "+a.function, b.pkg.ImportPath+" "+b.function)
	})
	return mine
}

// A schedule is the jobs that are still to run.
type schedule struct {
	now       []*job
	later     []*job        // those that there is no time for, unless a job ends early
	checkTime time.Duration // the least for each Check
}

// newSchedule takes every test that only makes Checks, and as many other jobs as the budget has time for, at least
// one. The choice of those rotates with the day, so that every job gets its turn. They come last, since they
// can use whatever time is left.
func newSchedule(jobs []*job, budget time.Duration, day int) *schedule {
	s := new(schedule)
	var slow []*job
	for _, j := range jobs {
		if j.onlyChecks() {
			s.now = append(s.now, j)
		} else {
			slow = append(slow, j)
		}
	}
	count := min(max(int(budget/minJobTime), 1), len(slow))
	if count < len(slow) {
		first := day * count % len(slow)
		slow = slices.Concat(slow[first:], slow[:first])
	}
	s.now, s.later = append(s.now, slow[:count]...), slow[count:]
	checks, _, _ := s.load()
	s.checkTime = min(minCheckTime, budget/time.Duration(2*max(checks, 1)))
	return s
}

// load counts the Checks and the other jobs that are to run, and sums the weights of all.
func (s *schedule) load() (checks, others, weight int) {
	for _, j := range s.now {
		if weight += j.weight; j.onlyChecks() {
			checks += j.weight
		} else {
			others++
		}
	}
	return checks, others, weight
}

// next takes the first job, with its share of the time that is left. Every job gets a minimum, and the rest
// is divided by weight. So the time that a job saves by failing early goes to those after it.
func (s *schedule) next(left time.Duration) (*job, time.Duration) {
	checks, others, weight := s.load()
	left -= s.checkTime * time.Duration(checks)
	least := max(min(minJobTime, left/time.Duration(max(others, 1))), time.Second)
	left -= least * time.Duration(others)
	j := s.now[0]
	if s.now = s.now[1:]; j.onlyChecks() {
		least = s.checkTime * time.Duration(j.weight)
	}
	return j, least + max(left, 0)/time.Duration(weight)*time.Duration(j.weight)
}

// refill takes on one more job if a failure has left time for it.
func (s *schedule) refill(left time.Duration) {
	if checks, others, _ := s.load(); len(s.later) > 0 && left > s.checkTime*time.Duration(checks)+minJobTime*time.Duration(others+1) {
		s.now, s.later = append(s.now, s.later[0]), s.later[1:]
	}
}
