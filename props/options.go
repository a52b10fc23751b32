package props

import (
	"fmt"
	"time"

	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/machine"
)

// An Option adjusts a check. One that makes no sense is reported by the call that is given it.
type Option handle.Option

func option(set func(*handle.Settings)) Option {
	return Option(handle.NewOption(func(s *handle.Settings) error {
		set(s)
		return nil
	}))
}

// positive is an option whose value must be above 0.
func positive[N ~int | ~int64](name string, value N, set func(*handle.Settings)) Option {
	if value > 0 {
		return option(set)
	}
	return Option(handle.NewOption(func(*handle.Settings) error {
		return fmt.Errorf("the option %s(%v) needs a value above 0", name, value)
	}))
}

// Seed fixes the seed, which is otherwise random. With one seed and MaxOps, a target whose offsets
// repeat sees the same steps from one binary.
func Seed(n uint64) Option {
	return option(func(s *handle.Settings) { s.Seed, s.Seeded = n, true })
}

// Budget limits the time of the search, with the teardown of its last run. It is a second by default,
// or with MaxOps or Exhaustive, as long as those take.
func Budget(d time.Duration) Option {
	return positive("Budget", d, func(s *handle.Settings) { s.Budget = d })
}

// ShrinkBudget limits the time spent on shrinking a failure, 5 seconds by default. With 0 the
// failure is reported as it was found.
func ShrinkBudget(d time.Duration) Option {
	if d == 0 {
		return option(func(s *handle.Settings) { s.ShrinkBudget = -1 })
	}
	return positive("ShrinkBudget", d, func(s *handle.Settings) { s.ShrinkBudget = d })
}

// MaxOps ends the search after n steps, give or take the few that end the last run.
func MaxOps(n int64) Option {
	return positive("MaxOps", n, func(s *handle.Settings) { s.MaxOps = n })
}

// StepTimeout sets how long a step may take before it is a hang, 5 seconds by default.
func StepTimeout(d time.Duration) Option {
	return positive("StepTimeout", d, func(s *handle.Settings) { s.StepTimeout = d })
}

// Ignore searches on past a known bug. A run goes on after such a rule is broken where that is
// sound, as with alignment, and is dropped where it is not, as with overlap. [Report.Ignored] has the counts.
func Ignore(rules ...Rule) Option {
	return option(func(s *handle.Settings) {
		for _, rule := range rules {
			s.Ignore = append(s.Ignore, machine.Rule(rule))
		}
	})
}

// Parallel checks n instances at once. Without it, one instance is open at a time.
func Parallel(n int) Option {
	return positive("Parallel", n, func(s *handle.Settings) { s.Parallel = n })
}

// Exhaustive runs every script of up to steps steps, in place of sampling. The scripts are those
// over the target's least capacity and a few sizes that cut it in quarters. Their number grows by
// a factor of 10 to 40 with each step.
func Exhaustive(steps int) Option {
	return positive("Exhaustive", steps, func(s *handle.Settings) { s.Exhaustive = steps })
}
