package blocks

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The rule leak. A repeat goes round its cycle, and reads the footprint at even intervals. A short one only
// says whether that was still rising, in which case teardown makes a longer one (leak_search.go). One of
// leakCount or more finds a leak if the growth has not slowed, stands out from the noise, and stops when
// the cycle does.

const (
	leakCount = 10_000 // twenty times as long as a sound cache was seen to fill
	mostCount = 1 << 22

	// A repeat stops once real memory has grown by mostGrowth. That is a leak if it took leakCountIfHuge
	// repeats, or is leakCount times what the cycle asks for.
	mostGrowth      = 2 << 30
	leakCountIfHuge = 2000

	// A follow-up on the way to a verdict may take this long while the footprint rises, whatever time the run has left.
	mostOverrun = 2 * time.Second

	// From this count on, a footprint that has risen is read again after a collection, since it may count garbage.
	collectingCount = 16 * leastCount
)

// A repetition is one repeat in progress.
type repetition struct {
	*blockMachine
	calls       []cycleCall
	count, made uint64
	decides     bool // it is long enough to find a leak
	readings    readings
	began       time.Time

	// It ends at limit, and sooner if the footprint has not risen within patience.
	limit, patience time.Duration
	lookedAt        time.Duration
	lookedLike      uint64

	// Real memory is watched between readings too, so that a large leak is stopped in time.
	asks      uint64 // the bytes that one round is granted
	nextWatch uint64 // the count at which it is next looked at
	earlier   sample // the last look that found less than half of mostGrowth
	huge      bool
}

// A sample is the footprint after so many repeats.
type sample struct{ made, footprint uint64 }

func (m *blockMachine) repeat(steps, count uint64) (machine.Outcome, *machine.Violation) {
	if m.footprint == nil || len(m.live) > 0 || count == 0 || count > mostCount {
		return machine.Skipped, nil
	}
	cycle := cycleOf(m.history, steps)
	if len(cycle) == 0 {
		return machine.Skipped, nil
	}
	m.forgetFreed()
	r := repetition{blockMachine: m, calls: m.prepareCycle(cycle), count: count, limit: math.MaxInt64, patience: m.env.Timeout / 5}
	if pace := m.env.Pace; pace != nil {
		r.limit = pace.Left()
		if r.patience = r.limit / 8; m.teardown == stageRepeat && m.repeated && count <= leakCount {
			r.limit = max(r.limit, mostOverrun)
		}
	}
	if most := m.env.LongStep.Time; most > 0 {
		r.limit = min(r.limit, most)
	}
	if r.decides = count >= leakCount; r.decides {
		r.count /= max(m.env.LongStep.Haste, 1)
	}
	r.asks = grantedBytes(cycle)
	m.repeated, m.followUp = true, script.Step{}
	whole, v := r.run()
	for _, c := range r.calls {
		if c.Op.Role() == script.Defines {
			m.dropSlot(c.slot)
		}
	}
	m.env.AddWork(16 * r.made * uint64(len(cycle)))
	if v != nil {
		return machine.Done, v
	}
	if m.env.Picture != nil {
		m.note(fmt.Sprintf("footprint from %d to %d", r.readings[0], r.readings[len(r.readings)-1]))
	}
	rising := whole && r.readings.rising()
	switch {
	case r.decides && r.huge && r.outgrewAnyCache():
		return machine.Done, m.env.UnlessIgnored(r.leak(r.earlier))
	case r.decides && rising && r.readings.steady():
		if r.stopsWithCycle() {
			return machine.Done, m.env.UnlessIgnored(r.leak(sample{r.count / 2, r.readings[len(r.readings)/2]}))
		}
		m.env.Count(counterRising, 1)
	case r.huge && !r.decides && m.planFollowUp(steps, count, cycle, r.grown()):
	case rising && (!r.decides || r.readings.growth(2) > r.readings.growth(4)) && m.planFollowUp(steps, count, cycle, r.grown()):
	case rising, !whole && r.readings.lastRose():
		m.env.Count(counterRising, 1)
	case whole && slices.ContainsFunc(cycle, func(s madeStep) bool { return s.Op.Role() == script.Defines && !s.refused }):
		m.env.Count(counterLevel, 1)
	}
	return machine.Done, nil
}

// run goes round the cycle, and reports whether it has made every repeat and reading.
func (r *repetition) run() (bool, *machine.Violation) {
	intervals := uint64(4)
	if r.decides {
		intervals = 16
	}
	// Allocated now, since the footprint may count what the harness allocates.
	r.readings = make(readings, 0, intervals+2)
	if r.count >= leakCount && !r.noGarbage { // the message gives the first reading
		runtime.GC()
	}
	r.began, r.lookedLike = time.Now(), r.footprint()
	r.readings, r.nextWatch = append(r.readings, r.lookedLike), leastCount
	for i := uint64(1); i <= intervals; i++ {
		if r.p.Timed && slices.Max(r.readings) > r.readings[0] && !r.letExpire() {
			return false, nil
		}
		for r.made < r.count*i/intervals {
			same, v := r.goRound(r.calls)
			if r.made++; !same || r.grewHuge() || r.outOfTime() {
				return false, v
			}
		}
		r.readings = append(r.readings, r.read())
	}
	if r.count >= leakCount && r.readings.rising() { // garbage may have come since a collection last found none
		runtime.GC()
		r.readings[intervals] = r.footprint()
	}
	return true, nil
}

func (r *repetition) outOfTime() bool {
	// The clock costs as much as a fast cycle, so it is read after 1, 2, 4 and 8 repeats, and then every 16.
	if n := r.made; n%16 != 0 && n&(n-1) != 0 {
		return false
	}
	took := time.Since(r.began)
	switch {
	case took > r.limit, took > r.limit/16 && r.cannotFinish(took):
		return true
	case took-r.lookedAt <= r.patience:
		return false
	}
	was := r.lookedLike
	r.lookedAt, r.lookedLike = took, r.footprint()
	return r.lookedLike <= was
}

// cannotFinish reports whether the time that is left is far too short, and is better spent on other cycles.
func (r *repetition) cannotFinish(took time.Duration) bool {
	needs := float64(r.count)
	if grown := sat.Sub(r.earlier.footprint, r.readings[0]); grown > 0 {
		needs = min(needs, float64(r.earlier.made)*mostGrowth/float64(grown))
	}
	return float64(took)*needs/float64(r.made) > 1.5*float64(r.limit)
}

// grewHuge reports whether real memory has grown by mostGrowth. It looks each time that the count has
// doubled, and sooner if the growth so far would get there by then.
func (r *repetition) grewHuge() bool {
	if !r.contents || r.made != r.nextWatch {
		return false
	}
	now := r.footprint()
	if sat.Sub(now, r.readings[0]) >= mostGrowth {
		now = r.read()
	}
	grown := sat.Sub(now, r.readings[0])
	if r.huge = grown >= mostGrowth; r.huge {
		r.readings = append(r.readings, now)
		return true
	}
	if grown <= mostGrowth/2 {
		r.earlier = sample{r.made, now}
	}
	r.nextWatch += min(r.made, max((mostGrowth-grown)/(grown/r.made+1)+1, r.made/16))
	return false
}

// outgrewAnyCache reports whether huge growth came bit by bit, and took too long for a cache or is
// too much for one of the cycle's blocks.
func (r *repetition) outgrewAnyCache() bool {
	return sat.Sub(r.earlier.footprint, r.readings[0]) >= r.grown()/8 && (r.made >= leakCountIfHuge || r.grown()/leakCount >= r.asks)
}

func (r *repetition) read() uint64 {
	now := r.footprint()
	if r.count < collectingCount && !r.decides || r.noGarbage || !r.hasGarbage && now <= r.readings[len(r.readings)-1] {
		return now
	}
	runtime.GC()
	collected := r.footprint()
	r.hasGarbage = r.hasGarbage || collected != now
	r.noGarbage = !r.hasGarbage
	return collected
}

func (r *repetition) grown() uint64 { return sat.Sub(r.readings[len(r.readings)-1], r.readings[0]) }

// stopsWithCycle watches the footprint for as long as half of the repeats took, and makes no other call.
// One that the whole process shares may be rising for reasons of its own, and what waits for a finalizer
// or a timer may yet come back. It spins, since other goroutines' timers fire less often in an idle process.
func (r *repetition) stopsWithCycle() bool {
	const looks = 4
	pause, last := time.Since(r.began)/2/looks, r.readings[len(r.readings)-1]
	for range looks {
		for start := time.Now(); time.Since(start) < pause; r.env.Heartbeat() {
			runtime.Gosched()
		}
		if now := r.read(); max(now, last)-min(now, last) > r.readings.growth(2)/16 {
			return false
		}
	}
	return true
}

func (r *repetition) leak(midway sample) *machine.Violation {
	end := r.readings[len(r.readings)-1]
	v := commondef.RuleLeak.Broke("a cycle that gives back all that it takes keeps raising the footprint: it is %d at first, %d after %d repeats, and %d after %d",
		r.readings[0], midway.footprint, midway.made, end, r.made)
	v.Advice = "The field Footprint turns this rule on."
	return v.ShownBy("before := footprintAfter(%d); footprintAfter(%[1]d) > before+%d", r.made/2, sat.Sub(end, midway.footprint)/4)
}
