package generate

import (
	"math"
	"slices"

	"github.com/allocheck/allocheck/internal/machine"
)

// A tour makes every step of a target within one short run. Mixed runs leave most steps out on
// purpose, and make up for that by their number, which a slow target does not allow.

// slowTourWork ends a tour that repeats its steps. It is more than making each once takes.
const slowTourWork = 6 * usualWork

// queueTour uses every step on a target that holds something, fills it, empties it, and ends with the
// steps after which little else can be done.
func (s *Swarm) queueTour(c *machine.Cursor) {
	s.listUnvisited(c.Verbs, func(v *machine.Verb) bool { return !v.Slow })
	s.queue(fill, 2).plain = true
	s.queue(visit, 8*len(c.Verbs))
	s.queue(askTooMuch, 1)
	s.queue(fillCompletely, 16)
	s.queue(drain, math.MaxInt)
	s.queue(overdraw, len(c.Verbs))
	s.queue(visit, 8*len(c.Verbs)).final = true
}

// queueSlowTour makes each slow step. A target that has none gets a short mixed run.
func (s *Swarm) queueSlowTour(c *machine.Cursor) {
	if s.listUnvisited(c.Verbs, func(v *machine.Verb) bool { return v.Slow && !v.Rare && s.slowSteps }); len(s.unvisited) == 0 {
		s.layout, s.left, s.maxWork, s.slowSteps = mixed, 32, usualWork, false
		s.mix.draw(&s.rand, c.Verbs, mixOptions{})
		return
	}
	if s.slowVisits > 1 {
		s.unvisited, s.maxWork = slices.Repeat(s.unvisited, s.slowVisits), slowTourWork
	}
	s.queue(fill, s.rand.Intn(3)).plain = true
	s.queue(visit, 8*len(s.unvisited))
}

// listUnvisited lists the wanted verbs in random order.
func (s *Swarm) listUnvisited(verbs []machine.Verb, wanted func(*machine.Verb) bool) {
	for i := range verbs {
		if wanted(&verbs[i]) {
			s.unvisited = slices.Insert(s.unvisited, s.rand.Intn(len(s.unvisited)+1), i)
		}
	}
}

// overdrawMove draws a move of the next verb that drains. On an empty queue, one that waits is then
// parked for the final steps to meet.
func (s *Swarm) overdrawMove(c *machine.Cursor, p *phase) bool {
	for ; p.made <= len(c.Verbs); p.made++ {
		if v := &c.Verbs[p.made-1]; v.Flow == machine.Drains && !v.Slow {
			s.mix.move(&s.rand, &s.move, c.Verbs, p.made-1)
			return true
		}
	}
	return false
}

// visitMove draws a move of a verb that has not been made yet, or reports that there is none. One that
// was skipped needs another state, so it waits for a random move and for the other verbs.
func (s *Swarm) visitMove(c *machine.Cursor, p *phase) bool {
	r := &s.rand
	if p.visiting {
		verb := int(s.move.Verb)
		at := slices.Index(s.unvisited, verb)
		s.unvisited, p.visiting = slices.Delete(s.unvisited, at, at+1), false
		if c.Last == machine.Skipped {
			s.unvisited = append(s.unvisited, verb)
			return s.drawFlow(c, [...]machine.Flow{machine.Fills, machine.Drains}[r.Intn(2)]) || s.drawFlow(c, machine.Fills)
		}
	}
	next := slices.IndexFunc(s.unvisited, func(verb int) bool { return p.final || !c.Verbs[verb].Final })
	if p.visiting = next >= 0; p.visiting {
		s.mix.move(r, &s.move, c.Verbs, s.unvisited[next])
	}
	return p.visiting
}
