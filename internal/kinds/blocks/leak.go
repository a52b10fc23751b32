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

	// A repeat stops once real memory has grown by mostGrowth. That is a leak if it took leakCountIfHuge.
	mostGrowth      = 2 << 30
	leakCountIfHuge = 2000

	// The repeat that decides may take this long whatever time the run has left, if shorter ones have led to it.
	mostOverrun = time.Second

	// From this count on, a footprint that has risen is read again after a collection, since it may count garbage.
	collectingCount = 256
)

// readings are footprints, the first from before any repeat.
type readings []uint64

// growth returns the rise from one share of the repeats to twice that share: 2 is the second half.
func (r readings) growth(share int) uint64 {
	at := (len(r) - 1) / share
	return sat.Sub(r[2*at], r[at])
}

// fall returns the most that a reading lies below an earlier one, which measures the noise. The first is
// left out, since a cycle may trim what earlier steps have left.
func (r readings) fall() (most uint64) {
	for i := 2; i < len(r); i++ {
		most = max(most, sat.Sub(slices.Max(r[1:i]), r[i]))
	}
	return most
}

func (r readings) rising() bool { return r.growth(2) > sat.Mul(4, r.fall()) }

func (r readings) lastRose() bool { return len(r) > 1 && r[len(r)-1] > r[len(r)-2] }

// steady reports whether each doubling of the repeats has about doubled the growth. A cache that fills
// adds less each time, and a jump adds far more.
func (r readings) steady() bool {
	early, middle, late := float64(r.growth(8)), float64(r.growth(4)), float64(r.growth(2))
	return early > float64(r.fall()) && middle >= early && middle <= 4*early && late >= 1.25*middle && late <= 4*middle
}

// A repetition is one repeat in progress.
type repetition struct {
	*blockMachine
	calls       []cycleCall
	count, made uint64
	readings    readings
	began       time.Time

	// It ends at limit, and sooner if the footprint has not risen within patience.
	limit, patience time.Duration
	lookedAt        time.Duration
	lookedLike      uint64
}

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
		if r.patience = r.limit / 8; m.teardown == stageRepeat && m.repeated && count == leakCount {
			r.limit = max(r.limit, mostOverrun)
		}
	}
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
	case count >= leakCount && r.isHuge() && r.made >= leakCountIfHuge:
		return machine.Done, m.env.UnlessIgnored(r.leak())
	case count >= leakCount && rising && r.readings.steady():
		if r.stopsWithCycle() {
			return machine.Done, m.env.UnlessIgnored(r.leak())
		}
		m.env.Count(counterRising, 1)
	case rising && (count < leakCount || r.readings.growth(2) > r.readings.growth(4)) && m.planFollowUp(steps, count, cycle, r.grown()):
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
	if r.count >= leakCount {
		intervals = 16
	}
	r.began, r.lookedLike = time.Now(), r.footprint()
	r.readings = readings{r.lookedLike}
	for i := uint64(1); i <= intervals; i++ {
		for ; r.made < r.count*i/intervals; r.made++ {
			if same, v := r.goRound(r.calls); !same || r.outOfTime() {
				return false, v
			}
		}
		if r.readings = append(r.readings, r.read()); r.isHuge() {
			return false, nil
		}
	}
	if r.count >= leakCount && r.readings.rising() { // garbage may have come since a collection last found none
		runtime.GC()
		r.readings[intervals] = r.footprint()
	}
	return true, nil
}

func (r *repetition) outOfTime() bool {
	// The clock costs as much as a fast cycle, so it is read after 1, 2, 4 and 8 repeats, and then every 16.
	if n := r.made + 1; n%16 != 0 && n&(n-1) != 0 {
		return false
	}
	took := time.Since(r.began)
	if took > r.limit || took-r.lookedAt <= r.patience {
		return took > r.limit
	}
	was := r.lookedLike
	r.lookedAt, r.lookedLike = took, r.footprint()
	return r.lookedLike <= was
}

func (r *repetition) read() uint64 {
	now := r.footprint()
	if r.count < collectingCount || r.noGarbage || now <= r.readings[len(r.readings)-1] {
		return now
	}
	runtime.GC()
	collected := r.footprint()
	r.noGarbage = collected == now
	return collected
}

func (r *repetition) grown() uint64 { return sat.Sub(r.readings[len(r.readings)-1], r.readings[0]) }

func (r *repetition) isHuge() bool { return r.contents && r.grown() >= mostGrowth }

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

func (r *repetition) leak() *machine.Violation {
	last := len(r.readings) - 1
	half, end := r.readings[last/2], r.readings[last]
	v := commondef.RuleLeak.Broke("a cycle that gives back all that it takes keeps raising the footprint: it is %d at first, %d after %d repeats, and %d after %d",
		r.readings[0], half, r.count*uint64(last/2)/16, end, r.made)
	v.Advice = "The field Footprint turns this rule on."
	return v.ShownBy("before := footprintAfter(%d); footprintAfter(%[1]d) > before+%d", r.made/2, sat.Sub(end, half)/4)
}
