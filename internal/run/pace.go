package run

import (
	"math"
	"slices"
	"time"
)

// A run that has a time limit must stop early enough for its teardown. That cannot be skipped, since a
// target may rely on every block being freed, and it may take far longer than the run did: a Free that
// walks a list needs minutes for the blocks that Alloc gave in a millisecond.

// A TeardownCost is the measured speed of a teardown. The zero value says that none has been measured.
type TeardownCost struct {
	Steps int
	Each  time.Duration
}

// unmeasured is that of a very slow target, so that the first run is safe too.
var unmeasured = TeardownCost{Steps: 1, Each: 16 * time.Microsecond}

// mostSteps returns the longest teardown that fits in a time. Beyond the length that was measured,
// it assumes that each step takes time in proportion to the things that are live.
func (c TeardownCost) mostSteps(within time.Duration) int {
	if c.Steps == 0 {
		c = unmeasured
	}
	n := max(float64(within), 0) / float64(max(c.Each, 1))
	if n > float64(c.Steps) {
		n = math.Sqrt(n * float64(c.Steps))
	}
	return int(min(n, math.MaxInt32))
}

// A pace keeps the runs of one Caller within their limits. Its times count from start.
type pace struct {
	limits   TimeLimits
	teardown TeardownCost
	start    time.Time

	began, end time.Duration // of the run in hand
	heldBack   int           // the length of teardown for whose sake the run was cut short, or 0
	cut        bool

	// Reading the clock costs a fifth of a fast step, so it is read after a stride of steps.
	stride, untilLook int
	lastLook          time.Duration
}

// TimeLimits include teardown. A zero field limits nothing.
type TimeLimits struct {
	All      time.Duration // of all the runs together
	Run      time.Duration // of each run, once its instance is open
	Teardown time.Duration // of each teardown
}

const (
	never         = time.Duration(math.MaxInt64)
	longestStride = 32
	teardownParts = 8
	lookPeriod    = 200 * time.Microsecond
)

func orNever(limit time.Duration) time.Duration {
	if limit == 0 {
		return never
	}
	return limit
}

func newPace(limits TimeLimits, teardown TeardownCost) *pace {
	return &pace{limits: limits, teardown: teardown, start: time.Now(), stride: 1}
}

// beginRun follows the opening of an instance.
func (p *pace) beginRun() {
	p.lastLook, p.untilLook = time.Since(p.start), p.stride
	p.began, p.end, p.cut, p.heldBack = p.lastLook, orNever(p.limits.All), false, 0
	if p.limits.Run > 0 && p.limits.Run < p.end-p.lastLook {
		p.end = p.lastLook + p.limits.Run
	}
}

// Left is that of machine.Pace.
func (p *pace) Left() time.Duration { return p.end - time.Since(p.start) }

// MostLive is that of machine.Pace.
func (p *pace) MostLive() int { return p.mostLiveWithin(p.Left()) }

func (p *pace) mostLiveWithin(left time.Duration) int {
	return p.teardown.mostSteps(min(left, orNever(p.limits.Teardown)))
}

// due reports whether it is time to call goesOn.
func (p *pace) due() bool {
	p.untilLook--
	return p.untilLook < 0
}

// goesOn reports whether a run that has made some steps has time for more, beside its teardown.
func (p *pace) goesOn(made, teardownSteps int) bool {
	now := time.Since(p.start)
	if p.stride = min(2*p.stride, longestStride); now-p.lastLook > lookPeriod {
		p.stride = 1
	}
	p.lastLook, p.untilLook = now, p.stride-1
	// A teardown may also repeat the run's requests, which are slow where frees are not.
	var repeating time.Duration
	if teardownSteps > longestStride {
		repeating = time.Duration(float64(now-p.began) * min(float64(teardownSteps)/float64(made+1), 1))
	}
	if p.cut = now+repeating >= p.end; !p.cut && teardownSteps > p.mostLiveWithin(p.end-now) {
		p.cut, p.heldBack = true, teardownSteps
	}
	return !p.cut
}

// misjudged reports whether the run was cut short for a teardown that proved quick, so that another
// try would get much further.
func (p *pace) misjudged() bool { return p.heldBack > 0 && p.MostLive() >= 2*p.heldBack }

// A stopwatch times one teardown in equal parts.
type stopwatch struct {
	partSteps, steps int // partSteps is 0 if it is not running
	done             int
	parts            [teardownParts]time.Duration
	partBegan        time.Time
}

// timeTeardown starts a stopwatch, if a teardown of this length has something to add.
func (p *pace) timeTeardown(steps int) stopwatch {
	if steps < teardownParts || steps < p.teardown.Steps && !p.cut {
		return stopwatch{}
	}
	return stopwatch{partSteps: steps / teardownParts, partBegan: time.Now()}
}

// step follows each step of the teardown.
func (w *stopwatch) step() {
	if w.steps++; w.steps == w.partSteps && w.done < len(w.parts) {
		now := time.Now()
		w.parts[w.done], w.partBegan = now.Sub(w.partBegan), now
		w.steps, w.done = 0, w.done+1
	}
}

// learn takes in a finished teardown. It goes by the second slowest part, since the slowest may have
// lost its processor, or have closed the instance.
func (p *pace) learn(w *stopwatch) {
	if w.partSteps > 0 {
		slices.Sort(w.parts[:])
		p.teardown = TeardownCost{Steps: len(w.parts) * w.partSteps, Each: w.parts[teardownParts-2] / time.Duration(w.partSteps)}
	}
}
