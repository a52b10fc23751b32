package generate

import (
	"math"
	"slices"

	"github.com/allocheck/allocheck/internal/machine"
)

// A layout is the row of phases that a run goes through.
type layout uint8

const (
	mixed         layout = iota // any phases, drawn as it goes
	manyLive                    // very many things live at once
	oneSize                     // manyLive, with every thing of one size
	repeatedCycle               // a few steps, very many times
	sizeScan                    // a few steps at each size of a series
	tour                        // each step that is not slow, and then full and empty
	slowTour                    // each slow step
	checkingLeaks               // the end of a mixed run
)

// start draws the mix and queues the first phases, once the target has said which steps it has.
func (s *Swarm) start(c *machine.Cursor) {
	r := &s.rand
	s.started, s.queued = true, s.storage[:0]
	if s.slowSteps && !s.offersSlow {
		s.offersSlow = slices.ContainsFunc(c.Verbs, func(v machine.Verb) bool { return v.Slow && !v.Rare })
	}
	smallNumbers := s.layout != mixed && (s.layout != repeatedCycle || s.count > 1000 || r.OneIn(2))
	s.mix.draw(r, c.Verbs, mixOptions{smallNumbers: smallNumbers, slowSteps: s.slowSteps})
	switch s.layout {
	case manyLive:
		s.mix.zeros = 0
		if s.count == past16Bits {
			s.mix.scale, s.mix.nudges = 1+r.Intn(3), 0
		}
		s.queueManyLive()
	case oneSize:
		s.mix.only(s.size - r.Below(2)*r.Below(8))
		s.queueManyLive()
	case repeatedCycle:
		s.queueCycle()
	case sizeScan:
		s.queueScan(c)
	case tour:
		s.queueTour(c)
	case slowTour:
		s.queueSlowTour(c)
	default:
		s.queueMixedStart()
	}
}

func (s *Swarm) queue(kind phaseKind, moves int) *phase {
	s.queued = append(s.queued, phase{kind: kind, moves: moves, pick: anyPick(&s.rand)})
	return &s.queued[len(s.queued)-1]
}

// queueManyLive fills the target, works on it while much is live, empties it, and uses it again.
func (s *Swarm) queueManyLive() {
	r := &s.rand
	s.queue(fill, s.count)
	if s.count == past16Bits {
		s.queue(drain, s.count/2).pick = machine.PickAlternate
		s.queue(fill, 256) // and no other step: a quadratic Validate would look like a hang
		return
	}
	if r.OneIn(2) {
		s.queue(fillCompletely, 48)
	}
	s.queue(drain, s.count/2).pick = [...]machine.Aim{machine.PickAlternate, machine.PickAlternate, machine.PickAny, anyPick(r)}[r.Intn(4)]
	s.queue(random, s.count/4)
	s.queue(fill, r.Intn(s.count/2+2))
	if r.OneIn(2) {
		s.queue(newMix, 1)
		s.queue(random, 48)
	}
	if r.OneIn(3) {
		s.queue(clearAll, 1)
	}
	s.queue(drain, math.MaxInt)
	s.queue(fill, r.Intn(s.count/4+2))
	s.queue(askTooMuch, 2)
}

func (s *Swarm) queueCycle() {
	r := &s.rand
	if s.count == past16Bits {
		s.mix.zeros, s.mix.nudges = 0, 0
		if s.prefilled {
			s.queue(fill, 32)
		}
	} else {
		s.queue(random, r.Intn(2)*r.Intn(12))
	}
	p := s.queue(cycle, 0)
	if p.period = 2; s.count < past16Bits && r.OneIn(2) {
		p.period += r.Intn(len(s.cycle) - 1)
	}
	p.moves = p.period * s.count
	s.queue(random, 16)
	if s.count < past16Bits && r.OneIn(3) {
		s.queue(fill, 1)
		s.queue(resizeOne, s.count)
	}
}

func (s *Swarm) queueMixedStart() {
	r := &s.rand
	s.leakCheck = !s.short && !s.beforeTours && (s.slowSteps || r.OneIn(6))
	if s.leakCheck && r.OneIn(2) {
		// A leak is measured against what the target held when new, so fill it to the last byte.
		s.queue(fill, r.Intn(2)*r.Intn(64)).plain = true
		s.queue(fillCompletely, 160).plain = true
		s.queue(drain, math.MaxInt)
		return
	}
	switch r.Intn(6) {
	case 0:
		s.queue(random, s.left)
	case 1, 2:
		s.queue(fill, 1+r.Intn(1+s.left/2))
		if r.OneIn(2) {
			s.queue(fillCompletely, 48)
			s.left += 16
		}
	}
}

// queueAny chooses how a mixed run goes on.
func (s *Swarm) queueAny() {
	r := &s.rand
	some := 1 + r.Intn(1+s.left)
	if r.OneIn(12) && !s.slowSteps {
		s.queue(newMix, 1)
	}
	switch r.Intn(16) {
	case 0, 1:
		s.queue(fill, some)
	case 2:
		s.queue(fillCompletely, 48)
	case 3:
		s.queue(drain, some).pick = machine.PickAlternate
	case 4:
		s.queue(drain, 1+r.Intn(4))
	case 5:
		s.queue(drain, math.MaxInt)
		s.queue(askTooMuch, r.Intn(3))
	case 6:
		s.queue(clearAll, 1)
		s.queue(askTooMuch, r.Intn(3))
	case 7:
		s.queue(cycle, some).period = 2 + r.Intn(len(s.cycle)-1)
	case 8:
		s.queue([...]phaseKind{repeatOne, repeatOne, resizeOne}[r.Intn(3)], some)
	default:
		s.queue(random, some)
	}
	if s.queued[len(s.queued)-1].kind == askTooMuch && r.OneIn(3) {
		s.left = min(s.left, 4) // end on an empty target, as a new one is
	}
}

// queueLeakCheck empties the target and asks for all of it, which shows whatever the run has leaked.
func (s *Swarm) queueLeakCheck() {
	s.leakCheck, s.layout, s.phase, s.queued = false, checkingLeaks, phase{}, s.storage[:0]
	s.left, s.maxWork = math.MaxInt, math.MaxUint64
	s.queue(drain, math.MaxInt)
	s.queue(fillCompletely, 2).plain = true
}
