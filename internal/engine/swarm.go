package engine

import "github.com/allocheck/allocheck/internal/script"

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
	maxWork  uint64 // that it may book
	size     int    // of the crowd, or the number of laps
	class    uint64 // the size of everything in a herd
	sizes    series // of a scan
	loaded   bool   // its laps are made with other things live
	costly   bool   // it may draw costly steps
	brief    bool   // it keeps to its length, for the shrinker
	finale   bool   // it is still to end with a search for leaks
	opened   bool
	phase    phase
	queued   []phase
	storage  [12]phase
	loop     [6]Move
	move     Move
	lastSize uint64 // the first argument of the last step
}

type phase struct {
	kind   phaseKind
	moves  int // at most
	made   int
	misses int // steps in a row that were refused or skipped
	pick   Aim
	plain  bool // it fills with the plainest step only, and does not count against the run's length
	period int  // of a loop
}

type phaseKind uint8

const (
	mixed    phaseKind = iota
	fill               // until the target refuses
	brim               // until it refuses even the least
	drain              // in one order, until it is empty
	wipe               // one step that clears it
	loop               // a few moves, repeated
	greed              // requests that are likely to be refused
	stutter            // one move, repeated
	climb              // one thing, resized by a little again and again
	remix              // no step: the run changes its taste
	scanning           // a few moves, at size after size
)

// Next draws the next step.
func (s *swarm) Next(c *Cursor, step *script.Step) bool {
	if !s.opened {
		s.open(c)
	} else if s.phase.misses++; c.Last == Done {
		s.phase.misses = 0
	}
	if !s.phase.plain && (s.phase.kind != drain || !s.finale) {
		s.left--
	}
	if s.finale && (s.left < 0 || c.Spent() > s.maxWork) {
		s.queueFinale()
	}
	if s.left < 0 || c.Spent() > s.maxWork || s.maxOps > 0 && c.Made > 0 && int64(c.Made+c.machine.Owed()) >= s.maxOps {
		return false
	}
	for !s.advance(c) {
		switch {
		case len(s.queued) > 0:
			s.phase, s.queued = s.queued[0], s.queued[1:]
		case s.plan == wander:
			s.queued = s.storage[:0]
			s.queueAny()
		default:
			return false
		}
	}
	c.Resolve(&s.move, step)
	s.lastSize = step.Args[0]
	return true
}

func (s *swarm) anyPick() Aim { return 1 + Aim(s.rand.Intn(int(NumPicks-1))) }

func (s *swarm) queue(kind phaseKind, moves int) *phase {
	s.queued = append(s.queued, phase{kind: kind, moves: moves, pick: s.anyPick()})
	return &s.queued[len(s.queued)-1]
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
		if p.misses > 0 && s.lastSize <= 1 || p.misses > 1 && c.Last == Skipped || !s.flow(c, Fills) {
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
	case climb:
		if p.made == 1 {
			verb := s.firstVerb(c, resizes)
			size := Choice{Aim: AimOwn, Nudge: [...]uint8{1, 2, 5, 12, 15, 15}[r.Intn(6)], N: r.Uint64() >> 32 << 3}
			s.move = Move{Verb: uint8(verb), Pick: Choice{Aim: PickSame}, Args: [script.MaxArgs]Choice{size}}
			return verb >= 0
		}
		return p.misses == 0
	case remix:
		s.mix.draw(r, c.Verbs, false, false)
		return false
	case scanning:
		return s.scanMove(c, p)
	case mixed:
		s.mix.move(r, &s.move, c.Verbs, s.mix.verb(r))
	}
	return true
}

// flow draws a move of one flow, if the target has any.
func (s *swarm) flow(c *Cursor, flow Flow) bool {
	verb := s.mix.flowing(&s.rand, c.Verbs, flow)
	if s.phase.plain {
		verb = s.firstVerb(c, func(v *Verb) bool { return v.Flow == flow })
	}
	if verb >= 0 {
		s.mix.move(&s.rand, &s.move, c.Verbs, verb)
	}
	return verb >= 0
}

// lap draws the moves of a loop the first time round, and repeats them after that. Most loops take
// first and give back last, so that they can go on for ever.
func (s *swarm) lap(c *Cursor, p *phase) {
	if p.made > p.period {
		s.move = s.loop[uint32(p.made-1)%uint32(p.period)]
		return
	}
	r, drawn := &s.rand, false
	switch {
	case p.made == 1:
		drawn = s.flow(c, Fills)
	case p.made == p.period && (s.size == hugeRun || !r.OneIn(8)):
		drawn = s.size != hugeRun && r.OneIn(4) && s.flow(c, Clears) || s.flow(c, Drains) || s.flow(c, Clears)
		s.move.Pick.Aim = [...]Aim{PickNewest, PickNewest, PickOldest, p.pick}[r.Intn(4)]
	}
	if !drawn {
		s.mix.move(r, &s.move, c.Verbs, s.mix.verb(r))
	}
	s.loop[p.made-1] = s.move
}
