package machine

import (
	"slices"

	"github.com/allocheck/allocheck/internal/script"
)

// A Fold is the steps that a script.Loop or a script.Teardown stands for, as they were made.
type Fold struct {
	Stretches []Stretch
	// Irregular is set, and there are no Stretches, if the steps repeat too little to be kept.
	Irregular bool
}

// A Stretch is some steps that were made Count times in a row.
type Stretch struct {
	Steps []MadeStep
	Count uint64
}

// A MadeStep is a step of a Stretch, as it was in the first round.
type MadeStep struct {
	Step    script.Step
	Outcome Outcome
	Stride  int64 // what each round adds to its name
}

// In returns the step as it was in a round, counted from 0, with no Stride.
func (m MadeStep) In(round uint64) MadeStep {
	m.Step.Name += script.Name(m.Stride * int64(round))
	m.Stride = 0
	return m
}

const (
	longestRound = 2 * script.LongestCycle
	leastRounds  = 3 // any two names have a stride
	lookahead    = (leastRounds + 1) * longestRound
	mostKept     = 2000 // steps in the Stretches of one Fold
)

// A folder makes a Fold from any number of steps, in bounded memory.
type folder struct {
	fold    Fold
	least   int        // the fewest steps that are worth a Stretch of several rounds
	kept    int        // steps in the Stretches
	pending []MadeStep // those that come after the Stretches
	open    bool       // pending begins another round of the last Stretch
}

func (f *folder) add(m MadeStep) {
	if f.fold.Irregular {
		return
	}
	if f.pending = append(f.pending, m); f.open {
		last := &f.fold.Stretches[len(f.fold.Stretches)-1]
		if f.open = last.Steps[len(f.pending)-1].In(last.Count) == m; f.open && len(f.pending) == len(last.Steps) {
			last.Count++
			f.pending = f.pending[:0]
		}
	}
	if len(f.pending) == lookahead {
		f.take()
	}
}

// take moves the Stretch that reaches furthest out of pending, or else one step.
func (f *folder) take() {
	best, furthest := Stretch{Steps: []MadeStep{f.pending[0]}, Count: 1}, 0
	for length := 1; length <= min(longestRound, len(f.pending)/leastRounds) && furthest < len(f.pending); length++ {
		if n := reach(f.pending, length); n > furthest && n >= max(leastRounds*length, f.least) {
			best, furthest = Stretch{Steps: slices.Clone(f.pending[:length]), Count: uint64(n / length)}, n
			for i := range best.Steps {
				best.Steps[i].Stride = stride(f.pending, i, length)
			}
		}
	}
	f.open = furthest == len(f.pending)
	f.pending = slices.Delete(f.pending, 0, len(best.Steps)*int(best.Count))
	f.fold.Stretches = append(f.fold.Stretches, best)
	if f.kept += len(best.Steps); f.kept > mostKept {
		*f = folder{fold: Fold{Irregular: true}}
	}
}

func stride(steps []MadeStep, i, length int) int64 {
	return int64(steps[i+length].Step.Name) - int64(steps[i].Step.Name)
}

// reach returns how many of the first steps fall into rounds of a length.
func reach(steps []MadeStep, length int) int {
	for n := length; n < len(steps); n++ {
		first := steps[n%length]
		if first.Stride = stride(steps, n%length, length); first.In(uint64(n/length)) != steps[n] {
			return n
		}
	}
	return len(steps)
}

// result returns the Fold of the steps so far. It works on a copy, since more may come.
func (f *folder) result() Fold {
	c := *f
	c.fold.Stretches, c.pending = slices.Clone(c.fold.Stretches), slices.Clone(c.pending)
	for len(c.pending) > 0 {
		c.take()
	}
	return c.fold
}
