package engine

import (
	"math"
	"math/bits"

	"github.com/allocheck/allocheck/internal/script"
)

// A swarm generates one run from a seed and the run's index. A run is a row of phases, which push
// the target to the states that a random walk seldom finds: full, empty, a checkerboard, a crowd,
// and the same few steps over and over.
type swarm struct {
	rand     Rand
	mix      mix
	thorough bool

	plan     plan
	left     int    // moves that the run may still draw
	maxOps   int64  // 0, or the steps that it may make, winding down included
	maxWork  uint64 //
	size     int    // of the crowd, or the number of laps
	opened   bool
	phase    phase
	queued   []phase
	storage  [8]phase
	loop     [6]Move
	move     Move
	lastSize uint64 // the first argument of the last step
}

// A plan is the overall shape of a run.
type plan uint8

const (
	wander plan = iota // a short row of any phases
	crowd              // very many things live at once
	laps               // a few steps, very many times
)

type phase struct {
	kind   phaseKind
	moves  int // at most
	made   int
	misses int // steps in a row that were refused or skipped
	pick   Aim
	period int // of a loop
}

type phaseKind uint8

const (
	mixed   phaseKind = iota
	fill              // until the target refuses
	brim              // until it refuses even the least
	drain             // in one order, until it is empty
	wipe              // one step that clears it
	loop              // a few moves, repeated
	greed             // requests that are likely to be refused
	stutter           // one move, repeated
)

// begin starts run number index, and returns its constructor arguments.
func (s *swarm) begin(spec *Spec, b *Batch, index uint64, maxOps int64) script.Params {
	*s = swarm{rand: NewRand(b.Seed, index), mix: s.mix, maxOps: maxOps}
	r := &s.rand
	s.thorough = r.OneIn(2)
	s.maxWork = 1 << 20
	// The long runs come on a schedule, so that every search has them whatever its seed. Their
	// sizes pass the limits of 8-bit and 16-bit counters, and the round numbers between.
	switch {
	case b.MaxLength > 0:
		s.left, s.thorough = 1+r.Intn(b.MaxLength), true
	case index%4096 == 900:
		s.plan, s.size = laps, 66_000
	case index%4096 == 1900:
		s.plan, s.size = crowd, 66_000
	case index%64 == 27:
		s.plan, s.size = crowd, [...]int{600, 1100, 300, 2100, 600, 4200, 300, 1100}[index/64%8]
	case index%32 == 13:
		s.plan, s.size = laps, [...]int{270, 270, 530, 270, 1050, 270, 270, 4200}[index/32%8]
	default:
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
	if s.plan != wander {
		s.left = 8 * s.size
		s.maxWork += 2048 * uint64(s.size)
		s.thorough = s.thorough && s.size < 10_000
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

func (s *swarm) capacity(span Range, small bool) uint64 {
	r := &s.rand
	c := r.Spread(span.Min, span.Max)
	switch dice := r.Intn(16); {
	case s.plan == crowd && (dice < 12 || s.size > 10_000), dice == 0:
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

// Next draws the next step.
func (s *swarm) Next(c *Cursor) (script.Step, bool) {
	if !s.opened {
		s.open(c)
	} else if s.phase.misses++; c.Last == Done {
		s.phase.misses = 0
	}
	if s.left--; s.left < 0 || c.Spent() > s.maxWork || s.maxOps > 0 && c.Made > 0 && int64(c.Made+c.machine.Owed()) >= s.maxOps {
		return script.Step{}, false
	}
	for !s.advance(c) {
		switch {
		case len(s.queued) > 0:
			s.phase, s.queued = s.queued[0], s.queued[1:]
		case s.plan == wander:
			s.queued = s.storage[:0]
			s.queueAny()
		default:
			return script.Step{}, false
		}
	}
	step := c.Resolve(&s.move)
	s.lastSize = step.Args[0]
	return step, true
}

// open draws the mix and the first phases, once the target has said which steps it has.
func (s *swarm) open(c *Cursor) {
	r := &s.rand
	s.opened, s.queued = true, s.storage[:0]
	s.mix.draw(r, c.Verbs, s.plan == crowd || s.plan == laps && (s.size > 1000 || r.OneIn(2)))
	switch s.plan {
	case crowd:
		s.mix.zeros = 0
		if s.size > 10_000 {
			s.mix.scale, s.mix.nudges = 1+r.Intn(3), 0
		}
		s.queue(fill, s.size)
		if s.size < 10_000 {
			s.queue(drain, s.size/2).pick = [...]Aim{PickAlternate, PickAlternate, PickAny, s.anyPick()}[r.Intn(4)]
			s.queue(mixed, s.size/2)
			s.queue(fill, r.Intn(s.size/2))
		}
		s.queue(drain, r.Intn(2)*s.size)
	case laps:
		s.queue(mixed, r.Intn(2)*r.Intn(12))
		lap := s.queue(loop, 0)
		if lap.period = 2; s.size < 10_000 && r.OneIn(2) {
			lap.period += r.Intn(len(s.loop) - 1)
		}
		lap.moves = lap.period * s.size
		s.queue(mixed, 16)
	case wander:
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
}

func (s *swarm) anyPick() Aim { return 1 + Aim(s.rand.Intn(int(NumPicks-1))) }

func (s *swarm) queue(kind phaseKind, moves int) *phase {
	s.queued = append(s.queued, phase{kind: kind, moves: moves, pick: s.anyPick()})
	return &s.queued[len(s.queued)-1]
}

func (s *swarm) queueAny() {
	r := &s.rand
	some := 1 + r.Intn(1+s.left)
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
		s.queue(stutter, some)
	default:
		s.queue(mixed, some)
	}
	if s.queued[len(s.queued)-1].kind == greed && r.OneIn(3) {
		s.left = min(s.left, 4) // end on an empty target, as a new one is
	}
}

// advance sets s.move to the phase's next move, or reports that the phase is over.
func (s *swarm) advance(c *Cursor) bool {
	p, r := &s.phase, &s.rand
	if p.made >= p.moves {
		return false
	}
	if p.made++; p.made == 1 {
		p.misses = 0
	}
	switch p.kind {
	case fill:
		return p.misses < 4 && s.flow(c, Fills)
	case brim:
		if p.misses > 0 && s.lastSize <= 1 || !s.flow(c, Fills) {
			return false
		}
		s.move.Args[0] = Choice{Aim: AimSqueeze}
	case drain:
		if p.misses > 0 || !s.flow(c, Drains) {
			return false
		}
		s.move.Pick.Aim = p.pick
	case wipe:
		return s.flow(c, Clears)
	case greed:
		if !s.flow(c, Fills) {
			return false
		}
		s.move.Args[0] = Choice{Aim: [...]Aim{AimTop, AimRest}[r.Intn(2)], Nudge: 1, N: r.Uint64() >> 32}
	case loop:
		s.lap(c, p)
	case stutter:
		if p.made == 1 {
			s.mix.move(r, &s.move, c.Verbs, s.mix.verb(r))
		}
		return p.misses < 3
	case mixed:
		s.mix.move(r, &s.move, c.Verbs, s.mix.verb(r))
	}
	return true
}

// flow draws a move of one flow, if the target has any.
func (s *swarm) flow(c *Cursor, flow Flow) bool {
	verb := s.mix.flowing(&s.rand, c.Verbs, flow)
	if verb >= 0 {
		s.mix.move(&s.rand, &s.move, c.Verbs, verb)
	}
	return verb >= 0
}

// lap draws the moves of a loop the first time round, and repeats them after that. Most loops take
// first and give back last, so that they can go on for ever.
func (s *swarm) lap(c *Cursor, p *phase) {
	if p.made > p.period {
		s.move = s.loop[(p.made-1)%p.period]
		return
	}
	r, drawn := &s.rand, false
	switch {
	case p.made == 1:
		drawn = s.flow(c, Fills)
	case p.made == p.period && !r.OneIn(8):
		drawn = r.OneIn(4) && s.flow(c, Clears) || s.flow(c, Drains) || s.flow(c, Clears)
		s.move.Pick.Aim = [...]Aim{PickNewest, PickNewest, PickOldest, p.pick}[r.Intn(4)]
	}
	if !drawn {
		s.mix.move(r, &s.move, c.Verbs, s.mix.verb(r))
	}
	s.loop[p.made-1] = s.move
}
