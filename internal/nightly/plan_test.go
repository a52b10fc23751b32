package nightly

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/allocheck/allocheck/internal/fuzzers"
)

var (
	functions = []string{"FuzzA", "FuzzB", "FuzzC", "FuzzD", "FuzzE", "FuzzF"}
	packages  = []*fuzzers.Package{{Native: functions, Bare: functions[:4], Tests: []fuzzers.Test{{Name: "TestRapid", Uses: fuzzers.UsesProperty}}}}
)

func jobsOf(shard, shards int) []*job {
	o := options{shard: shard, shards: shards, engines: allEngines, run: regexp.MustCompile("")}
	return o.jobs(packages)
}

func TestShardsShareOutEveryJobOnce(t *testing.T) {
	for _, shards := range []int{1, 2, 5, 40} {
		runs := map[string]int{}
		for shard := range shards {
			jobs := jobsOf(shard+1, shards)
			if len(jobs) > 15/shards+1 {
				t.Errorf("shard %d of %d has %d of the 15 jobs", shard+1, shards, len(jobs))
			}
			for _, j := range jobs {
				runs[j.function+" "+j.engine]++
			}
		}
		for j, n := range runs {
			if n != 1 || len(runs) != 15 {
				t.Fatalf("%d shards run %d jobs, and %v %d times", shards, len(runs), j, n)
			}
		}
	}
}

func TestTheBudgetIsUsedAndEveryJobGetsItsTurn(t *testing.T) {
	jobs, left := jobsOf(1, 1), time.Hour
	for s := newSchedule(jobs, left, 0); len(s.now) > 0; {
		j, share := s.next(left)
		if left -= share; share < 3*time.Minute || share > 8*time.Minute {
			t.Errorf("%v gets %v of an hour", j, share)
		}
	}
	if left.Abs() > time.Millisecond {
		t.Errorf("%v is left", left)
	}
	ran := map[*job]bool{}
	for day := range 4 {
		s := newSchedule(jobs, 4*minJobTime, 20_000+day)
		if len(s.now) != 4 || len(s.later) != 11 {
			t.Fatalf("%d now and %d later", len(s.now), len(s.later))
		}
		for _, j := range s.now {
			ran[j] = true
		}
	}
	if len(ran) != len(jobs) {
		t.Errorf("four nights ran %d jobs", len(ran))
	}
}

func TestAShortBudgetIsSharedAmongAllChecks(t *testing.T) {
	for _, fuzzJobs := range []int{0, 2} {
		jobs := jobsOf(1, 1)[:fuzzJobs]
		for checks := 1; checks <= 8; checks++ {
			jobs = append(jobs, &job{function: fmt.Sprint("Test", checks), uses: fuzzers.UsesCheck, weight: checks})
		}
		left := 6 * time.Second
		s := newSchedule(jobs, left, 0)
		if len(s.later) > 0 {
			t.Errorf("%d jobs are left out", len(s.later))
		}
		for len(s.now) > 0 {
			j, share := s.next(left)
			if left -= share; share/time.Duration(j.weight) < 80*time.Millisecond {
				t.Errorf("%s gets %v", j.function, share)
			}
		}
		if left.Abs() > time.Millisecond {
			t.Errorf("beside %d fuzzers, %v is left", fuzzJobs, left)
		}
	}
}
