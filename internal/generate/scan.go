package generate

import (
	"math"
	"math/bits"

	"github.com/allocheck/allocheck/internal/machine"
)

// A scan makes the same few steps at one size after another: take two, resize one, give both back.
// Chance alone seldom draws the one size at which a table of size classes is wrong.

// A series is the sizes of a scan.
type series struct {
	at, last  uint64
	precision int   // 0 for every number; otherwise those with so many leading bits, and the round decimals
	nudge     uint8 // as in a Choice
}

const scanWidth = 512

// everySize is the nth stretch of all numbers. The stretches start again after 64 KiB.
func everySize(n uint64) series {
	n %= 64 << 10 / scanWidth
	return series{at: n * scanWidth, last: (n + 1) * scanWidth}
}

// everyEdge is the nth pass over the edges of size classes: on them, one above, one below, and then
// a header's length away.
func everyEdge(n uint64) series {
	nudges := [...]uint8{1, 0, 2, 10, 9, 11, 3, 4}
	round := n / uint64(len(nudges))
	return series{at: 15, last: math.MaxUint64, precision: 4 + int(round%2), nudge: nudges[n%uint64(len(nudges))]}
}

// small reports whether checking every byte at every size is cheap.
func (x *series) small() bool { return x.last <= 8<<10 }

// next moves to the next size, and reports false past the last.
func (x *series) next() bool {
	was := x.at
	if x.at++; x.precision > 0 {
		step := uint64(1) << max(bits.Len64(was)-x.precision, 0)
		x.at = was - was%step + step
		unit := uint64(1)
		for unit <= was/10 {
			unit *= 10
		}
		if decimal := was - was%unit + unit; decimal > was {
			x.at = min(x.at, decimal)
		}
	}
	return x.at > was && x.at <= x.last
}

// queueScan lays out the steps to make at each size.
func (s *Swarm) queueScan(c *machine.Cursor) {
	r := &s.rand
	first := FirstVerb(c.Verbs, func(v *machine.Verb) bool { return v.Flow == machine.Fills && v.Op.NumArgs() > 0 })
	if first >= 0 {
		s.sizes.last = min(s.sizes.last, c.Verbs[first].Max[0])
	}
	if first < 0 || s.sizes.at >= s.sizes.last { // nothing here has such a size
		s.layout, s.left, s.maxWork = mixed, 256, usualWork
		s.mix.draw(r, c.Verbs, mixOptions{})
		return
	}
	scan := s.queue(scanSizes, math.MaxInt)
	add := func(verb int, pick machine.Aim) {
		if verb >= 0 {
			s.cycle[scan.period] = machine.Move{Verb: uint8(verb), Pick: machine.Choice{Aim: pick}}
			scan.period++
		}
	}
	add(first, machine.PickNewest)
	add(s.mix.verbOfFlow(r, c.Verbs, machine.Fills), machine.PickNewest)
	add(FirstVerb(c.Verbs, Resizes), machine.PickOldest)
	if drains := FirstVerb(c.Verbs, func(v *machine.Verb) bool { return v.Flow == machine.Drains }); drains >= 0 {
		add(drains, [...]machine.Aim{machine.PickNewest, machine.PickOldest}[r.Intn(2)])
		add(drains, machine.PickNewest)
	} else {
		add(FirstVerb(c.Verbs, func(v *machine.Verb) bool { return v.Flow == machine.Clears }), machine.PickNewest)
	}
}

// scanMove sets the next move of a scan, or reports that it is over.
func (s *Swarm) scanMove(c *machine.Cursor, p *phase) bool {
	i := (p.made - 1) % p.period
	if i == 0 && !s.sizes.next() {
		return false
	}
	s.move = s.cycle[i]
	v := &c.Verbs[s.move.Verb]
	size := machine.Choice{Aim: machine.AimPlain, N: s.sizes.at, Nudge: s.sizes.nudge}
	if v.Flow == machine.Keeps { // across the edge, or to the next one
		size.Nudge = [...]uint8{1, 0}[min(size.Nudge, 1)]
		if s.rand.OneIn(4) {
			size = machine.Choice{Aim: machine.AimOwn, N: s.rand.Uint64()}
		}
	}
	s.move.Args[0] = size
	for arg := 1; arg < v.Op.NumArgs(); arg++ {
		s.move.Args[arg] = laterNumber(&s.rand, s.sizes.at, v.Max[arg])
	}
	return true
}
