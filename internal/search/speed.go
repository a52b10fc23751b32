package search

import (
	"time"

	"github.com/allocheck/allocheck/internal/run"
)

const (
	// The runs that show what an instance and a step cost.
	leastTimedRuns = 4
	// An instance that costs as much as this many steps is worth saving.
	dearInstance = 1024
	// A run of this many steps is worth an instance of any cost.
	longRun = 1 << 16
	// Runs that stand for this many steps include those of every shape.
	everyShape = 1_500_000
	// A run may always make about this many steps, if a quarter of the budget allows.
	shortRun = 100
)

// fitToSpeed shares a budget out by what the runs so far have cost, so that neither a few long runs
// nor the opening of instances take it all.
func (b *Batch) fitToSpeed(budget, elapsed time.Duration, done *run.Tally) {
	b.Pause = max(min(b.Pause, budget/8), 1)

	// The shortest run stands for the cost of opening and closing an instance.
	t := done.Plain
	step := max((t.Total-time.Duration(t.Runs)*t.Shortest)/time.Duration(max(t.Ops, 1)), 1)
	if t.Runs >= leastTimedRuns {
		length := int64(t.Shortest / step)
		// Short runs have the dearest steps, those with large blocks, so the share of the time counts too.
		if length >= dearInstance || 2*time.Duration(t.Runs)*t.Shortest > t.Total {
			length = max(length, everyShape/max(int64(budget/max(t.Shortest, 1)), 1))
		}
		if length >= dearInstance {
			b.RunLength = min(length, longRun)
		}
	}

	// Until a teardown has been timed, its steps are taken to be as slow as any.
	if b.Teardown.Steps == 0 && step >= time.Millisecond {
		b.Teardown = run.TeardownCost{Steps: 16, Each: 2 * step}
	}

	// The longest runs need about as long as all those before them. Where such runs do not finish
	// even so, the next ones get less.
	generous := max(budget/4, elapsed*3/2) - 2*done.CutTime
	least := min(max(budget/50, shortRun*t.Total/time.Duration(max(t.Ops, 1))), budget/4)
	if b.RunLimit = max(generous, least, 1); t.Runs < leastTimedRuns {
		b.RunLimit = max(budget/4, 1)
	}
}
