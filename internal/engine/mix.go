package engine

import (
	"math/bits"

	"github.com/allocheck/allocheck/internal/script"
)

// A mix is the taste of one run, in the manner of swarm testing: most runs leave out most of what
// could be drawn, because a bug that needs much of one thing is hidden by a little of everything.
type mix struct {
	weights []int // by verb; 0 for one that this run lacks
	total   int
	aims    [16]Aim
	picks   [4]Aim
	scale   int  // the bits in a first argument, at most
	drop    int  // and the bits that it stays below its Max
	even    bool // numbers are uniform in the scale, and not in their bit length
	zeros   int  // one first argument in this many is 0; 0 for never
	nudges  int  // one number in this many is nudged; 0 for never

	// Some runs use few distinct numbers, so that what is given back is asked for again.
	palette [4][script.MaxArgs]Choice
	colours int
	painted uint8 // bit i is set once palette[i] is drawn
	loyalty int   // in how many of 16 moves the palette is used
}

// How often a run has each family of numbers, out of 16.
var aimOdds = [NumAims]int{
	AimPlain: 11, AimPower: 6, AimClass: 5, AimShare: 4, AimTop: 3, AimGap: 7,
	AimWidest: 4, AimRest: 3, AimRecent: 5, AimOwn: 6, AimSqueeze: 1,
}

// draw chooses a mix. A modest one keeps numbers small, so that very many things can be live.
func (x *mix) draw(r *Rand, verbs []Verb, modest, costly bool) {
	*x = mix{weights: x.weights[:0]}
	x.drawVerbs(r, verbs, modest, costly)
	x.drawAims(r, modest)
	first, second := 1+Aim(r.Intn(int(NumPicks-1))), 1+Aim(r.Intn(int(NumPicks-1)))
	x.picks = [4]Aim{first, first, first, first}
	if !r.OneIn(4) {
		x.picks = [4]Aim{first, second, PickAny, PickAny}
	}
	switch x.scale = 64; {
	case modest:
		x.scale = 1 + r.Intn(7)
	case r.OneIn(2):
		x.scale = 3 + r.Intn(10)
	default:
		x.drop = r.Intn(8)
	}
	x.even = r.OneIn(2)
	x.zeros = [...]int{0, 0, 32, 6}[r.Intn(4)]
	x.nudges = [...]int{0, 8, 2, 2}[r.Intn(4)]
	x.colours = 1 + r.Intn(len(x.palette))
	x.loyalty = [...]int{0, 0, 8, 14, 16}[r.Intn(5)]
}

func (x *mix) drawVerbs(r *Rand, verbs []Verb, modest, costly bool) {
	filler := -1
	for i := range verbs {
		v := &verbs[i]
		weight := v.Weight << r.Intn(3)
		switch {
		case v.Costly && !costly, !v.Costly && r.OneIn(4), v.Flow == Clears && (modest || r.OneIn(3)):
			weight = 0
		case v.Costly:
			weight *= 2
		case v.Weight < 10 && !modest && r.OneIn(4):
			weight *= 8 // a rare step is common in a few runs
		}
		if v.Flow == Fills && !v.Costly && (filler < 0 || x.weights[filler] == 0 && weight > 0) {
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

func (x *mix) drawAims(r *Rand, modest bool) {
	var chosen [2 * NumAims]Aim
	n := 0
	for aim := AimPlain; aim < NumAims; aim++ {
		if r.Intn(16) >= aimOdds[aim] || modest && aim > AimClass && aim != AimRecent {
			continue
		}
		chosen[n] = aim
		if n++; aimOdds[aim] > 4 { // the families that fill a target at a stroke count half
			chosen[n] = aim
			n++
		}
	}
	for i := range x.aims {
		x.aims[i] = max(chosen[r.Intn(n)], AimPlain)
	}
}

// only makes every first argument n.
func (x *mix) only(n uint64) {
	x.colours, x.loyalty, x.painted = 1, 16, 1
	x.palette[0] = [script.MaxArgs]Choice{{Aim: AimPlain, N: n}}
}

// verb draws a verb by its weight.
func (x *mix) verb(r *Rand) int {
	n := r.Intn(x.total)
	for i, weight := range x.weights {
		if n -= weight; n < 0 {
			return i
		}
	}
	return 0
}

// flowing draws a verb of one flow, from the mix if it has one, or returns -1.
func (x *mix) flowing(r *Rand, verbs []Verb, flow Flow) int {
	found, total := -1, 0
	for i, weight := range x.weights {
		if verbs[i].Flow != flow || verbs[i].Costly {
			continue
		}
		if total += weight; found < 0 || weight > 0 && r.Intn(total) < weight {
			found = i
		}
	}
	return found
}

// move fills in m for a verb.
func (x *mix) move(r *Rand, m *Move, verbs []Verb, verb int) {
	v := &verbs[verb]
	dice := r.Uint64()
	m.Verb = uint8(verb)
	m.Pick = Choice{Aim: x.picks[dice%4], N: dice >> 32}
	count := v.Op.NumArgs()
	if count == 0 {
		return
	}
	if int(dice>>2%16) >= x.loyalty || v.Costly {
		for i := range count {
			m.Args[i] = x.number(r, i, m.Args[0].N, v.Max[i])
		}
		return
	}
	colour := int(dice>>8%256) * x.colours / 256
	if x.painted&(1<<colour) == 0 {
		x.painted |= 1 << colour
		x.palette[colour] = [script.MaxArgs]Choice{}
	}
	for i := range count {
		if x.palette[colour][i].Aim == Exact {
			x.palette[colour][i] = x.number(r, i, x.palette[colour][0].N, v.Max[i])
		}
	}
	m.Args = x.palette[colour]
}

// number draws argument i. The first is the size, in most steps, and follows the run's scale.
func (x *mix) number(r *Rand, i int, first, most uint64) Choice {
	if i > 0 {
		return laterNumber(r, first, most)
	}
	if x.zeros > 0 && r.OneIn(x.zeros) {
		return Choice{Aim: AimPlain}
	}
	dice := r.Uint64()
	c := Choice{Aim: x.aims[dice%16]}
	if x.nudges > 0 && int(dice>>4%8)&(x.nudges-1) == 0 {
		c.Nudge = 1 + uint8(dice>>8%2)
		if dice>>9%2 == 0 {
			c.Nudge = uint8(dice >> 10 % NumNudges)
		}
	}
	if c.Aim > AimClass {
		c.N = dice >> 32
		return c
	}
	if length := min(x.scale, max(bits.Len64(most)-x.drop, 3)); length < 64 {
		most = min(most, 1<<length)
	}
	if x.even && c.Aim != AimPower {
		c.N = 1 + r.Below(most)
	} else {
		c.N = r.Spread(min(1, most), most)
	}
	return c
}

// laterNumber draws an argument after the first. Some echo the first, as an alignment does that
// equals its size or divides it.
func laterNumber(r *Rand, first, most uint64) Choice {
	if echo := first & -first; r.OneIn(4) && echo > 0 && echo <= most {
		return Choice{Aim: AimPlain, N: echo}
	}
	return Choice{Aim: AimPlain, N: r.Spread(0, most)}
}
