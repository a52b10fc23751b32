package main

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
	weight   int // its share of the budget
}

// minJobTime is the time that a fuzzer needs to start, read its corpus and do some good.
const minJobTime = 3 * time.Second

// jobs returns this shard's jobs. They depend only on the source and the flags, so shards agree on
// them without communicating.
func (o *options) jobs(packages []*fuzzers.Package) []job {
	var all []job
	for _, p := range packages {
		add := func(engine string, weight int, functions []string) {
			for _, function := range functions {
				if slices.Contains(o.engines, engine) && o.run.MatchString(function) {
					all = append(all, job{p, function, engine, weight})
				}
			}
		}
		add(string(fuzzers.Native), 1, p.Native)
		add(string(fuzzers.GoFuzz), 1, p.Bare)
		add(string(fuzzers.LibFuzzer), 1, p.Bare)
		// A test beside many fuzz functions is likely to cover as many targets.
		add(engineTests, max(len(p.Native)/3, 1), p.Tests)
	}
	// The heaviest jobs are assigned first, each to the shard with the least load.
	slices.SortStableFunc(all, func(a, b job) int { return b.weight - a.weight })
	loads := make([]int, min(o.shards, len(all)))
	var mine []job
	for _, j := range all {
		shard := slices.Index(loads, slices.Min(loads))
		if loads[shard] += j.weight; shard == o.shard-1 {
			mine = append(mine, j)
		}
	}
	// A function's engines follow one another, and each starts from what the last has found.
	slices.SortStableFunc(mine, func(a, b job) int {
		return strings.Compare(a.pkg.ImportPath+" "+a.function, b.pkg.ImportPath+" "+b.function)
	})
	return mine
}

// selectJobs splits jobs into those that the budget has time for, at least one, and the rest. The selection
// rotates with the day, so that every job gets its turn.
func selectJobs(jobs []job, budget time.Duration, day int) (now, later []job) {
	count := max(int(budget/minJobTime), 1)
	if count >= len(jobs) {
		return jobs, nil
	}
	first := day * count % len(jobs)
	jobs = slices.Concat(jobs[first:], jobs[:first])
	return jobs[:count], jobs[count:]
}

// timeShare returns the first job's share of the time that is left. Every job gets a minimum, and the rest
// is divided by weight. So the time that a job saves by failing early goes to those after it.
func timeShare(jobs []job, left time.Duration) time.Duration {
	total := 0
	for _, j := range jobs {
		total += j.weight
	}
	least := max(min(minJobTime, left/time.Duration(len(jobs))), time.Second)
	return least + max(left-least*time.Duration(len(jobs)), 0)/time.Duration(total)*time.Duration(jobs[0].weight)
}
