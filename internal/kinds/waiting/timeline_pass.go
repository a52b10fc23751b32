package waiting

import "time"

// Virtual time costs nothing but the timers that fire in it, and none can be skipped: a ticker of a millisecond
// would need minutes for a day. Nor can a sleep be interrupted from outside the bubble. So time passes in slices
// that grow, and the real clock is read between them.

const (
	firstSlice = time.Millisecond
	// From this length on slices grow slowly, for fear of a ticker that another timer starts.
	longSlice = 10 * time.Minute
	// The target's timers are busy if so many slices in a row take busySlice. One may only have been delayed.
	busySlice  = 250 * time.Microsecond
	busySlices = 3
)

// A Passage is what came of letting time pass.
type Passage struct {
	Passed time.Duration // on the virtual clock
	Took   time.Duration // on the real one
	// Speed is the virtual time that passed in each unit of real time, if the timers were busy at the end. Otherwise it is 0.
	Speed float64
}

// An Allowance is the real time that busy timers may take.
type Allowance struct {
	Least time.Duration // they are stopped no sooner
	Most  time.Duration // if it looks enough for all the time that is to pass
}

// Pass lets d pass, or as much of it as the allowance is enough for.
func (t *Timeline) Pass(d time.Duration, a Allowance) Passage { return t.pass(d, a, longSlice) }

// PassQuickly is Pass with few slices, for a target that should have no timer left.
func (t *Timeline) PassQuickly(d time.Duration, a Allowance) Passage { return t.pass(d, a, d) }

func (t *Timeline) pass(d time.Duration, a Allowance, long time.Duration) (p Passage) {
	var (
		slice   = firstSlice
		sleep   = func() { time.Sleep(slice) }
		busy    int
		fastest float64 // of the busy slices
	)
	for start := time.Now(); p.Passed < d; {
		if busy >= busySlices && p.Took >= a.Least && float64(d-p.Passed)/fastest > float64(a.Most-p.Took) {
			break
		}
		slice = min(slice, max(long, p.Passed/4), d-p.Passed)
		t.Do(sleep)
		took := time.Since(start) - p.Took
		p.Passed, p.Took = p.Passed+slice, p.Took+took
		switch {
		case took >= busySlice:
			busy, fastest, slice = busy+1, max(fastest, float64(slice)/float64(took)), 2*slice
		case p.Passed < d: // the last slice is only a remainder
			busy, fastest, slice = 0, 0, 8*slice
		}
	}
	if t.passed += p.Passed; busy >= busySlices {
		p.Speed = fastest
	}
	return p
}
