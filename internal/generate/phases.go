package generate

import (
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A phase is a stretch of a run whose moves are all drawn in one way.
type phase struct {
	kind   phaseKind
	moves  int // at most
	made   int
	misses int // steps in a row that were refused or skipped
	pick   machine.Aim
	plain  bool // it fills with the plainest step only, and does not count against the run's length
	period int  // the moves in a cycle

	final    bool // a visit may make final verbs
	visiting bool // the last move was that of an unvisited verb
}

type phaseKind uint8

const (
	random         phaseKind = iota // any moves of the mix
	fill                            // until the target refuses
	fillCompletely                  // until it refuses even the least
	drain                           // in one order, until it is empty
	clearAll                        // one step that empties it
	cycle                           // a few moves, repeated
	askTooMuch                      // requests that are likely to be refused
	repeatOne                       // one move, repeated
	resizeOne                       // one thing, resized by a little again and again
	newMix                          // no step: the run draws another mix
	scanSizes                       // a few moves, at size after size
	visit                           // each of Swarm.unvisited, until it has been made
	overdraw                        // each step that drains, once more than there is to drain
)

// advance sets s.move to the phase's next move, or reports that the phase is over.
func (s *Swarm) advance(c *machine.Cursor) bool {
	p, r := &s.phase, &s.rand
	if p.made >= p.moves {
		return false
	}
	if p.made++; p.made == 1 {
		p.misses = 0
	}
	switch p.kind {
	case fill:
		return p.misses < 4 && s.drawFlow(c, machine.Fills)
	case fillCompletely:
		if p.misses > 0 && s.lastSize <= 1 || p.misses > 1 && c.Last == machine.Skipped || !s.drawFlow(c, machine.Fills) {
			return false
		}
		s.move.Args[0] = machine.Choice{Aim: machine.AimHalfRefused}
	case drain:
		if p.misses > 0 || !s.drawFlow(c, machine.Drains) {
			return false
		}
		s.move.Pick.Aim = p.pick
	case clearAll:
		return s.drawFlow(c, machine.Clears)
	case askTooMuch:
		if !s.drawFlow(c, machine.Fills) {
			return false
		}
		s.move.Args[0] = machine.Choice{Aim: [...]machine.Aim{machine.AimTop, machine.AimRest}[r.Intn(2)], Nudge: 1, N: r.Uint64() >> 32}
	case cycle:
		s.cycleMove(c, p)
	case repeatOne:
		if p.made == 1 {
			s.mix.move(r, &s.move, c.Verbs, s.mix.verb(r))
		}
		return p.misses < 3
	case resizeOne:
		if p.made == 1 {
			verb := FirstVerb(c.Verbs, Resizes)
			if verb < 0 {
				p.moves = 0 // a mixed run asks the phase again, once it has queued the next
				return false
			}
			size := machine.Choice{Aim: machine.AimOwn, Nudge: [...]uint8{1, 2, 5, 12, 15, 15}[r.Intn(6)], N: r.Uint64() >> 32 << 3}
			s.move = machine.Move{Verb: uint8(verb), Pick: machine.Choice{Aim: machine.PickSame}, Args: arguments{size}}
			return true
		}
		return p.misses == 0
	case newMix:
		s.mix.draw(r, c.Verbs, mixOptions{})
		return false
	case scanSizes:
		return s.scanMove(c, p)
	case overdraw:
		return s.overdrawMove(c, p)
	case visit:
		return s.visitMove(c, p)
	case random:
		s.mix.move(r, &s.move, c.Verbs, s.mix.verb(r))
	}
	return true
}

// drawFlow draws a move of one flow, and reports whether the target has any.
func (s *Swarm) drawFlow(c *machine.Cursor, flow machine.Flow) bool {
	verb := s.mix.verbOfFlow(&s.rand, c.Verbs, flow)
	if s.phase.plain {
		verb = FirstVerb(c.Verbs, func(v *machine.Verb) bool { return v.Flow == flow })
	}
	if verb >= 0 {
		s.mix.move(&s.rand, &s.move, c.Verbs, verb)
	}
	return verb >= 0
}

// cycleMove draws the moves of a cycle the first time round, and repeats them after that. Most
// cycles take first and give back last, so that they can go on for ever.
func (s *Swarm) cycleMove(c *machine.Cursor, p *phase) {
	if p.made > p.period {
		s.move = s.cycle[uint32(p.made-1)%uint32(p.period)]
		return
	}
	r, drawn := &s.rand, false
	switch {
	case p.made == 1:
		drawn = s.drawFlow(c, machine.Fills)
	case p.made == p.period && (s.count == past16Bits || !r.OneIn(8)):
		drawn = s.count != past16Bits && r.OneIn(4) && s.drawFlow(c, machine.Clears) ||
			s.drawFlow(c, machine.Drains) || s.drawFlow(c, machine.Clears)
		s.move.Pick.Aim = [...]machine.Aim{machine.PickNewest, machine.PickNewest, machine.PickOldest, p.pick}[r.Intn(4)]
	}
	if !drawn {
		s.mix.move(r, &s.move, c.Verbs, s.mix.verb(r))
	}
	s.cycle[p.made-1] = s.move
}

// FirstVerb returns the first verb that is wanted and not slow, or -1. Machines list the plainest first.
func FirstVerb(verbs []machine.Verb, wanted func(*machine.Verb) bool) int {
	for i := range verbs {
		if v := &verbs[i]; !v.Slow && wanted(v) {
			return i
		}
	}
	return -1
}

// Resizes reports whether a verb changes the size of something that is live.
func Resizes(v *machine.Verb) bool {
	return v.Flow == machine.Keeps && v.Op.Role() == script.Uses && v.Op.NumArgs() > 0
}
