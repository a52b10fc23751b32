package share

import (
	"slices"
	"testing"
	"time"
)

var start = time.Unix(1000, 0)

// budgets makes a Check for each of spends, which turns the Check's budget into the time that it takes.
func budgets(t *testing.T, p Plan, spends ...func(time.Duration) time.Duration) (all []time.Duration, recorded []Check) {
	t.Helper()
	dir, now := t.TempDir(), start
	err := p.Write(dir)
	var c Counter
	for i := 0; i < len(spends) && err == nil; i++ {
		var budget time.Duration
		budget, err = c.Begin(dir, "TestA", false, now)
		all, now = append(all, budget), now.Add(spends[i](budget))
	}
	if err == nil {
		recorded, err = Recorded(dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	return all, recorded
}

func TestChecksShareTheTime(t *testing.T) {
	const s = time.Second
	type spends = []func(time.Duration) time.Duration
	all := func(d time.Duration) time.Duration { return d }
	none := func(time.Duration) time.Duration { return 0 }
	overrun := func(time.Duration) time.Duration { return time.Minute }
	end := start.Add(6 * s)
	for name, c := range map[string]struct {
		plan     Plan
		spends   spends
		want     []time.Duration
		recorded int
	}{
		"equally":            {Plan{Deadline: end, Checks: 3}, spends{all, all, all}, []time.Duration{2 * s, 2 * s, 2 * s}, 3},
		"what one leaves":    {Plan{Deadline: end, Checks: 3}, spends{none, all, all}, []time.Duration{2 * s, 3 * s, 3 * s}, 3},
		"after an overrun":   {Plan{Deadline: end, Checks: 2, Least: s}, spends{overrun, all}, []time.Duration{3 * s, s}, 2},
		"more than expected": {Plan{Deadline: end, Checks: 1, Least: s}, spends{all, all}, []time.Duration{6 * s, leastBudget}, 2},
		"listing":            {Plan{List: true}, spends{all, all}, []time.Duration{0, 0}, 2},
		"skipping":           {Plan{Deadline: end, Checks: 1, Skip: []Check{{Test: "TestA", Number: 1}}}, spends{all, all}, []time.Duration{0, 6 * s}, 1},
	} {
		got, recorded := budgets(t, c.plan, c.spends...)
		if !slices.Equal(got, c.want) || len(recorded) != c.recorded || recorded[len(recorded)-1].Number != len(c.spends) {
			t.Errorf("%s: the budgets are %v, and the records %v", name, got, recorded)
		}
	}
}

func TestAMissingPlanIsAnError(t *testing.T) {
	if _, err := new(Counter).Begin(t.TempDir(), "TestA", false, start); err == nil {
		t.Error("no error")
	}
}
