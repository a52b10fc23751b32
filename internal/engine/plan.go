package engine

import (
	"math"
	"math/bits"

	"github.com/allocheck/allocheck/internal/script"
)

// A plan is the overall shape of a run.
type plan uint8

const (
	wander plan = iota // a short row of any phases
	crowd              // very many things live at once
	herd               // many things of one size, which run through the slabs of their class
	laps               // a few steps, very many times
	scan               // a few steps at every size of a range, or at every edge
	ending             // the finale of a wandering run
)

const (
	// hugeRun passes the limit of a 16-bit counter.
	hugeRun = 66_000
	// firstCostlyRun leaves the early runs to plain steps, whose scripts are easier to read.
	firstCostlyRun = 48
	// After this many turns every scheduled size has been run, and half of the later ones go to wandering.
	scheduleRound = 512
)

// begin starts run number index, and returns its constructor arguments.
func (s *swarm) begin(spec *Spec, b *Batch, index uint64, maxOps int64) script.Params {
	*s = swarm{rand: NewRand(b.Seed, index), mix: s.mix, maxOps: maxOps, maxWork: 1 << 20}
	r := &s.rand
	s.thorough = r.OneIn(2)
	if b.MaxLength > 0 {
		s.left, s.thorough, s.brief = 1+r.Intn(b.MaxLength), true, true
	} else {
		s.schedule(index, b.Seed)
	}
	var p script.Params
	p[script.Capacity] = s.capacity(spec.Params[script.Capacity], b.MaxLength > 0)
	for _, i := range [...]int{script.Seed, script.Variant} {
		p[i] = spec.Params[i].Min + r.Below(spec.Params[i].Max-spec.Params[i].Min+1)
		if spec.Params[i].Max == math.MaxUint64 {
			p[i] = r.Uint64()
		}
	}
	return p
}

// schedule chooses the plan. The long runs come at fixed turns, so that every search has them
// whatever its seed. Their sizes pass the limits of 8-bit and 16-bit counters, and the round
// numbers between.
func (s *swarm) schedule(index, seed uint64) {
	r := &s.rand
	turn := index / 2
	switch due := turn < scheduleRound || r.OneIn(2); {
	case index%2 == 0:
		s.scheduleWander(index)
		return
	case turn%4096 == 600:
		s.plan, s.size = laps, hugeRun
	case turn%4096 == 850:
		s.plan, s.size, s.loaded = laps, hugeRun, true
	case turn%4096 == 1100:
		s.plan, s.size = crowd, hugeRun
	case turn%16 == 7 && turn < 128:
		s.plan, s.sizes = scan, everySize(turn/16)
	case turn%64 == 7:
		s.plan, s.sizes = scan, everySize(6+turn/64)
	case turn%64 == 50:
		s.plan, s.sizes = scan, everyEdge(turn/64)
	case turn%64 == 27 && due:
		s.plan, s.size = crowd, [...]int{600, 1100, 300, 2100, 600, 4200, 300, 1100}[turn/64%8]
	case turn%32 == 13 && due:
		s.plan, s.size = laps, [...]int{270, 270, 530, 270, 1050, 270, 270, 4200}[turn/32%8]
	case turn%16 == 9 && due:
		s.plan, s.class = herd, sizeClass((turn/16*13+seed)%numClasses)
		s.size = min(max(66<<10/int(s.class), 66), 1030) + r.Intn(8)
	default:
		s.scheduleWander(index)
		return
	}
	s.left = 16 * s.size
	s.maxWork += 2048 * uint64(s.size)
	s.thorough = s.thorough && s.size < hugeRun
	if s.plan == scan {
		s.left, s.maxWork, s.thorough = math.MaxInt, 16<<20, s.thorough && s.sizes.small()
	}
}

func (s *swarm) scheduleWander(index uint64) {
	r := &s.rand
	s.costly = index >= firstCostlyRun && r.OneIn(14)
	s.left = int(r.Spread(4, min(8+4*index, 255)))
	if index > 64 && r.OneIn(24) {
		s.left = int(r.Spread(256, 2047))
	}
	if r.OneIn(16) {
		s.maxWork <<= 4
		if r.OneIn(32) {
			s.maxWork <<= 3
		}
	}
}

const numClasses = 32

// sizeClass counts from 8 to 64 in eights, and on to 4096 in four steps to each doubling.
func sizeClass(i uint64) uint64 {
	if i < 4 {
		return 8 * (i + 1)
	}
	return (5 + i%4) << (2 + i/4)
}

func (s *swarm) capacity(span Range, small bool) uint64 {
	r := &s.rand
	c := r.Spread(span.Min, span.Max)
	switch dice := r.Intn(16); {
	case s.loaded: // a counter that wraps does no harm where the capacity divides its range
		c = span.Max
		if bits.OnesCount64(c) == 1 {
			c--
		}
	case s.plan == scan, (s.plan == crowd || s.plan == herd) && (dice < 12 || s.size == hugeRun), dice == 0:
		c = span.Max
	case dice < 3, small && dice < 10:
		c = span.Min
	case dice < 7:
		c = 1 << max(bits.Len64(c)-1, 0)
	case dice < 12:
		c = min(c, r.Spread(span.Min, span.Max))
	}
	return max(c, 1)
}

// open draws the mix and the first phases, once the target has said which steps it has.
func (s *swarm) open(c *Cursor) {
	r := &s.rand
	s.opened, s.queued = true, s.storage[:0]
	s.mix.draw(r, c.Verbs, s.plan != wander && (s.plan != laps || s.size > 1000 || r.OneIn(2)), s.costly)
	switch s.plan {
	case crowd:
		s.mix.zeros = 0
		if s.size == hugeRun {
			s.mix.scale, s.mix.nudges = 1+r.Intn(3), 0
		}
		s.queueCrowd()
	case herd:
		s.mix.only(s.class - r.Below(2)*r.Below(8))
		s.queueCrowd()
	case laps:
		s.queueLaps()
	case scan:
		s.queueScan(c)
	default:
		s.queueOpening()
	}
}

// queueCrowd fills the target, works it while it is crowded, empties it, and uses it again.
func (s *swarm) queueCrowd() {
	r := &s.rand
	s.queue(fill, s.size)
	if s.size == hugeRun {
		s.queue(drain, s.size/2).pick = PickAlternate
		s.queue(fill, 256) // and no other step: a quadratic Validate would look like a hang
		return
	}
	if r.OneIn(2) {
		s.queue(brim, 48)
	}
	s.queue(drain, s.size/2).pick = [...]Aim{PickAlternate, PickAlternate, PickAny, s.anyPick()}[r.Intn(4)]
	s.queue(mixed, s.size/4)
	s.queue(fill, r.Intn(s.size/2+2))
	if r.OneIn(2) {
		s.queue(remix, 1)
		s.queue(mixed, 48)
	}
	if r.OneIn(3) {
		s.queue(wipe, 1)
	}
	s.queue(drain, math.MaxInt)
	s.queue(fill, r.Intn(s.size/4+2))
	s.queue(greed, 2)
}

func (s *swarm) queueLaps() {
	r := &s.rand
	if s.size == hugeRun {
		s.mix.zeros, s.mix.nudges = 0, 0
		if s.loaded {
			s.queue(fill, 32)
		}
	} else {
		s.queue(mixed, r.Intn(2)*r.Intn(12))
	}
	lap := s.queue(loop, 0)
	if lap.period = 2; s.size < hugeRun && r.OneIn(2) {
		lap.period += r.Intn(len(s.loop) - 1)
	}
	lap.moves = lap.period * s.size
	s.queue(mixed, 16)
	if s.size < hugeRun && r.OneIn(3) {
		s.queue(fill, 1)
		s.queue(climb, s.size)
	}
}

func (s *swarm) queueOpening() {
	r := &s.rand
	s.finale = !s.brief && (s.costly || r.OneIn(6))
	if s.finale && r.OneIn(2) {
		// What a target held when new is the yardstick for a leak, so fill it to the last byte.
		s.queue(fill, r.Intn(2)*r.Intn(64)).plain = true
		s.queue(brim, 160).plain = true
		s.queue(drain, math.MaxInt)
		return
	}
	switch r.Intn(6) {
	case 0:
		s.queue(mixed, s.left)
	case 1, 2:
		s.queue(fill, 1+r.Intn(1+s.left/2))
		if r.OneIn(2) {
			s.queue(brim, 48)
			s.left += 16
		}
	}
}

// queueFinale empties the target and asks for all of it, which shows whatever the run has leaked.
func (s *swarm) queueFinale() {
	s.finale, s.plan, s.phase, s.queued = false, ending, phase{}, s.storage[:0]
	s.left, s.maxWork = math.MaxInt, math.MaxUint64
	s.queue(drain, math.MaxInt)
	s.queue(brim, 2).plain = true
}

// queueAny chooses how a wandering run goes on.
func (s *swarm) queueAny() {
	r := &s.rand
	some := 1 + r.Intn(1+s.left)
	if r.OneIn(12) && !s.costly {
		s.queue(remix, 1)
	}
	switch r.Intn(16) {
	case 0, 1:
		s.queue(fill, some)
	case 2:
		s.queue(brim, 48)
	case 3:
		s.queue(drain, some).pick = PickAlternate
	case 4:
		s.queue(drain, 1+r.Intn(4))
	case 5:
		s.queue(drain, math.MaxInt)
		s.queue(greed, r.Intn(3))
	case 6:
		s.queue(wipe, 1)
		s.queue(greed, r.Intn(3))
	case 7:
		s.queue(loop, some).period = 2 + r.Intn(len(s.loop)-1)
	case 8:
		s.queue([...]phaseKind{stutter, stutter, climb}[r.Intn(3)], some)
	default:
		s.queue(mixed, some)
	}
	if s.queued[len(s.queued)-1].kind == greed && r.OneIn(3) {
		s.left = min(s.left, 4) // end on an empty target, as a new one is
	}
}
