package interleave_test

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/allocheck/allocheck/internal/defect"
	"github.com/allocheck/allocheck/internal/kindtest"
	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/search"
	"github.com/allocheck/allocheck/props"
)

var (
	shrinks = flag.Bool("shrink", false, "shrink each race, and hold it to the fewest calls that are known")
	seeds   = flag.Int("seeds", 0, "print the scoreboard of the racy defects, from so many seeds")
	limit   = flag.Duration("cap", time.Second, "the budget of each try for the scoreboard")
	only    = flag.String("defects", "", "only the defects that match this go on the scoreboard")
)

// enoughOps is some thirty times what the rarest race needs on average.
const enoughOps = 500_000

func racyDefects() []defect.Defect {
	return slices.DeleteFunc(defect.All(), func(d defect.Defect) bool { return !d.Racy })
}

// mustFind returns the failure of a report, which must be one that the scheduler has found and that always replays.
func mustFind(t *testing.T, r *search.Report, rules ...props.Rule) *search.Failure {
	t.Helper()
	f := r.Failure
	if f == nil {
		t.Fatal(report.Pass(r))
	}
	if !slices.Contains(rules, props.Rule(f.Rule)) || !f.Script.Schedule.Given || f.Replayed == 0 || f.Replayed != f.Replays {
		t.Fatalf("want one of the rules %v, under a schedule that replays, and got\n%s", rules, report.Failure(f))
	}
	return f
}

//nightly:skip
func TestEveryRaceIsFound(t *testing.T) {
	needTwin(t)
	shrinkBudget := time.Duration(0)
	if *shrinks {
		shrinkBudget = time.Hour
	}
	for _, d := range racyDefects() {
		t.Run(d.Name, func(t *testing.T) {
			r, _ := kindtest.Interleave(t, d.Target, props.Seed(1), props.MaxOps(enoughOps), props.ShrinkBudget(shrinkBudget))
			f := mustFind(t, &r, d.Rules...)
			if *shrinks && len(f.Script.Steps) > d.FewestCalls() {
				t.Errorf("%d calls show it, and it has shrunk to\n%s", d.FewestCalls(), report.Failure(f))
			}
		})
	}
}

//nightly:skip
func TestTheBasesOfTheRacesPass(t *testing.T) {
	needTwin(t)
	for _, base := range defect.Bases() {
		if slices.ContainsFunc(racyDefects(), func(d defect.Defect) bool { return d.Base == base.Name }) {
			t.Run(base.Name, func(t *testing.T) {
				r, _ := kindtest.Interleave(t, base.Target, props.Seed(1), props.MaxOps(6000))
				mustPass(t, &r)
			})
		}
	}
}

// TestScoreboard prints a table for scripts/scoreboard, and judges nothing.
//
//nightly:skip
func TestScoreboard(t *testing.T) {
	if *seeds == 0 {
		t.Skip("it needs -seeds")
	}
	fmt.Println("| Defect | Found | Median schedules | Median time | Worst time | Calls, median | and worst | Fewest known |\n| --- | --- | --- | --- | --- | --- | --- | --- |")
	for _, d := range racyDefects() {
		if !regexp.MustCompile(*only).MatchString("defect/" + d.Name) {
			continue
		}
		var schedules, times, lengths []int64
		for seed := range uint64(*seeds) {
			t.Run(fmt.Sprint(d.Name, "-", seed+1), func(t *testing.T) {
				if r, _ := kindtest.Interleave(t, d.Target, props.Seed(seed+1), props.Budget(*limit)); r.Failure != nil && r.Failure.Script.Schedule.Given {
					schedules, times = append(schedules, r.Tally.Schedules), append(times, r.Elapsed.Milliseconds())
					lengths = append(lengths, int64(len(r.Failure.Script.Steps)))
				}
			})
		}
		fmt.Printf("| %s | %d/%d |", d.Name, len(times), *seeds)
		if len(times) > 0 {
			fmt.Printf(" %d | %d ms | %d ms | %d | %d | %d |", median(schedules), median(times), slices.Max(times), median(lengths), slices.Max(lengths), d.FewestCalls())
		}
		fmt.Println()
	}
}

func median(values []int64) int64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
