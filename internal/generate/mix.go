package generate

import (
	"math/bits"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A mix is the steps and numbers that one run draws from. As in swarm testing, most runs leave out
// most of what could be drawn: a bug that needs much of one thing is hidden by a little of everything.
type mix struct {
	weights []int // by verb; 0 for one that this run lacks
	total   int
	aims    [16]machine.Aim
	picks   [4]machine.Aim
	scale   int  // the bits in a first argument, at most
	drop    int  // and the bits that it stays below its Max
	even    bool // numbers are uniform in the scale, and not in their bit length
	zeros   int  // one first argument in this many is 0; 0 for never
	nudges  int  // one number in this many is nudged; 0 for never

	// Some runs use few distinct numbers, so that what is given back is asked for again.
	reused      [4]arguments
	numReused   int
	reusedDrawn uint8 // bit i is set once reused[i] is drawn
	reuseOdds   int   // how many of 16 moves take their numbers from reused

	tail Tail // zero unless the run is one
}

type arguments = [script.MaxArgs]machine.Choice

type mixOptions struct {
	smallNumbers bool // so that very many things can be live
	slowSteps    bool
}

func anyPick(r *rng.Rand) machine.Aim { return 1 + machine.Aim(r.Intn(int(machine.NumPicks-1))) }

// How often a run has each family of numbers, out of 16.
var aimOdds = [machine.NumAims]int{
	machine.AimPlain: 11, machine.AimPower: 6, machine.AimClass: 5, machine.AimShare: 4, machine.AimTop: 3, machine.AimGap: 7,
	machine.AimWidest: 4, machine.AimRest: 3, machine.AimRecent: 5, machine.AimOwn: 6, machine.AimHalfRefused: 1,
}

// draw chooses a mix.
func (x *mix) draw(r *rng.Rand, verbs []machine.Verb, o mixOptions) {
	*x = mix{weights: x.weights[:0]}
	x.drawVerbs(r, verbs, o)
	x.drawAims(r, o.smallNumbers)
	first, second := anyPick(r), anyPick(r)
	x.picks = [4]machine.Aim{first, first, first, first}
	if !r.OneIn(4) {
		x.picks = [4]machine.Aim{first, second, machine.PickAny, machine.PickAny}
	}
	switch x.scale = 64; {
	case o.smallNumbers:
		x.scale = 1 + r.Intn(7)
	case r.OneIn(2):
		x.scale = 3 + r.Intn(10)
	default:
		x.drop = r.Intn(8)
	}
	x.even = r.OneIn(2)
	x.zeros = [...]int{0, 0, 32, 6}[r.Intn(4)]
	x.nudges = [...]int{0, 8, 2, 2}[r.Intn(4)]
	x.numReused = 1 + r.Intn(len(x.reused))
	x.reuseOdds = [...]int{0, 0, 8, 14, 16}[r.Intn(5)]
}

func (x *mix) drawVerbs(r *rng.Rand, verbs []machine.Verb, o mixOptions) {
	filler := -1
	for i := range verbs {
		v := &verbs[i]
		if v.Rare {
			x.weights = append(x.weights, 0)
			continue
		}
		weight := v.Weight << r.Intn(3)
		switch {
		case v.Slow && !o.slowSteps, !v.Slow && r.OneIn(4), v.Flow == machine.Clears && (o.smallNumbers || r.OneIn(3)):
			weight = 0
		case v.Slow:
			weight *= 2
		case v.Weight < 10 && !o.smallNumbers && r.OneIn(4):
			weight *= 8 // a rare step is common in a few runs
		}
		if v.Flow == machine.Fills && !v.Slow && (filler < 0 || x.weights[filler] == 0 && weight > 0) {
			filler = i
		}
		x.weights = append(x.weights, weight)
		x.total += weight
	}
	if filler >= 0 && x.weights[filler] == 0 || x.total == 0 {
		filler = max(filler, 0)
		x.weights[filler] = max(verbs[filler].Weight, 1)
		x.total += x.weights[filler]
	}
}

func (x *mix) drawAims(r *rng.Rand, smallNumbers bool) {
	var chosen [2 * machine.NumAims]machine.Aim
	n := 0
	for aim := machine.AimPlain; aim < machine.NumAims; aim++ {
		if r.Intn(16) >= aimOdds[aim] || smallNumbers && aim > machine.AimClass && aim != machine.AimRecent {
			continue
		}
		chosen[n] = aim
		if n++; aimOdds[aim] > 4 { // the rare families, which fill a target in one step, count half
			chosen[n] = aim
			n++
		}
	}
	for i := range x.aims {
		x.aims[i] = max(chosen[r.Intn(n)], machine.AimPlain)
	}
}

// only makes every first argument n.
func (x *mix) only(n uint64) {
	x.numReused, x.reuseOdds, x.reusedDrawn = 1, 16, 1
	x.reused[0] = arguments{{Aim: machine.AimPlain, N: n}}
}

// verb draws a verb by its weight.
func (x *mix) verb(r *rng.Rand) int {
	n := r.Intn(x.total)
	for i, weight := range x.weights {
		if n -= weight; n < 0 {
			return i
		}
	}
	return 0
}

// verbOfFlow draws a verb of one flow, from the mix if it has one, or returns -1.
func (x *mix) verbOfFlow(r *rng.Rand, verbs []machine.Verb, flow machine.Flow) int {
	found, total := -1, 0
	for i, weight := range x.weights {
		if verbs[i].Flow != flow || verbs[i].Slow {
			continue
		}
		if total += weight; found < 0 || weight > 0 && r.Intn(total) < weight {
			found = i
		}
	}
	return found
}

// move fills in m for a verb.
func (x *mix) move(r *rng.Rand, m *machine.Move, verbs []machine.Verb, verb int) {
	v := &verbs[verb]
	roll := r.Uint64()
	m.Verb = uint8(verb)
	m.Pick = machine.Choice{Aim: x.picks[roll%4], N: roll >> 32}
	count := v.Op.NumArgs()
	if count == 0 {
		return
	}
	if int(roll>>2%16) >= x.reuseOdds || v.Slow || x.tail.Moves > 0 {
		for i := range count {
			m.Args[i] = x.number(r, i, m.Args[0].N, v.Max[i])
		}
		if x.tail.Moves > 0 {
			x.tail.aim(r, m, v)
		}
		return
	}
	which := int(roll>>8%256) * x.numReused / 256
	if x.reusedDrawn&(1<<which) == 0 {
		x.reusedDrawn |= 1 << which
		x.reused[which] = arguments{}
	}
	for i := range count {
		if x.reused[which][i].Aim == machine.Exact {
			x.reused[which][i] = x.number(r, i, x.reused[which][0].N, v.Max[i])
		}
	}
	m.Args = x.reused[which]
}

// number draws argument i. The first is the size, in most steps, and follows the run's scale.
func (x *mix) number(r *rng.Rand, i int, first, most uint64) machine.Choice {
	if i > 0 {
		return laterNumber(r, first, most)
	}
	if x.zeros > 0 && r.OneIn(x.zeros) {
		return machine.Choice{Aim: machine.AimPlain}
	}
	roll := r.Uint64()
	c := machine.Choice{Aim: x.aims[roll%16]}
	if x.nudges > 0 && int(roll>>4%8)&(x.nudges-1) == 0 {
		c.Nudge = 1 + uint8(roll>>8%2)
		if roll>>9%2 == 0 {
			c.Nudge = uint8(roll >> 10 % machine.NumNudges)
		}
	}
	if c.Aim > machine.AimClass {
		c.N = roll >> 32
		return c
	}
	if length := min(x.scale, max(bits.Len64(most)-x.drop, 3)); length < 64 {
		most = min(most, 1<<length)
	}
	if x.even && c.Aim != machine.AimPower {
		c.N = 1 + r.Below(most)
	} else {
		c.N = r.Spread(min(1, most), most)
	}
	return c
}

// laterNumber draws an argument after the first. Some divide the first, as an alignment often
// divides its size.
func laterNumber(r *rng.Rand, first, most uint64) machine.Choice {
	if divisor := first & -first; r.OneIn(4) && divisor > 0 && divisor <= most {
		return machine.Choice{Aim: machine.AimPlain, N: divisor}
	}
	return machine.Choice{Aim: machine.AimPlain, N: r.Spread(0, most)}
}
