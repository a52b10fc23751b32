package generate

import (
	"cmp"
	"slices"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// Small is the Source of scripts for a controlled scheduler, which runs each many times. They are short, on
// a small instance, and over few sizes, so that their calls meet:
//
//   - some steps bring the target to a state, such as full, or with freed blocks to reuse;
//   - two or three goroutines make a few steps each;
//   - some more steps use what those have left.
type Small struct {
	rand    rng.Rand
	plan    []slot // that are left
	weights []int  // by verb
	palette []uint64
	renamed [][2]script.Name // for a variant: each name in its parent, and here

	last      *machine.Verb // that was tried for plan[0], if any
	skips     int           // in a row
	held      int           // fills less drains
	firstName script.Name   // of the group
	ownName   script.Name   // the first of the goroutine in hand
	goroutine uint8         // that is in hand
	imbalance int           // of the group: fills less drains
	balances  bool          // the group tends to have as many of one as of the other
	noGroup   bool          // the machine admits none
}

// A slot is a step that is still to be drawn.
type slot struct {
	goroutine uint8
	flow      machine.Flow // Keeps for any
	kept      *script.Step // of a parent, in place of all that
}

const (
	// mostFills is the largest capacity that a script tries to fill one step at a time.
	mostFills    = 256
	mostSkips    = 18
	namesPerVerb = 3
	// mostSmallCapacity keeps an instance quick to open, unless the target takes no less.
	mostSmallCapacity = 64 << 10
)

// Begin draws script number index of a seed, of at most maxLength steps if that is not 0, and returns its arguments.
// It may be a variant of one in the corpus.
func (g *Small) Begin(bounds *script.Bounds, corpus *Corpus, seed, index uint64, maxLength int) (p script.Params) {
	*g = Small{rand: rng.New(seed, index|1<<62), plan: g.plan[:0], weights: g.weights[:0], palette: g.palette[:0], renamed: g.renamed[:0]}
	r := &g.rand
	g.balances = !r.OneIn(4)
	if parent, ok := corpus.pick(r); ok && maxLength == 0 && r.OneIn(3) {
		g.planVariant(parent)
		return parent.Params
	}
	for i, b := range bounds {
		p[i] = b.Wrap(r.Uint64())
	}
	capacities := bounds[script.Capacity]
	switch least := capacities.Min; r.Intn(8) {
	case 0:
		p[script.Capacity] = r.Spread(least, max(min(capacities.Max, mostSmallCapacity), least))
	case 1:
		p[script.Capacity] = least << (1 + r.Below(2))
	case 2, 3:
		p[script.Capacity] = least + (1+r.Below(2))*max(capacities.Step, 1)
	default:
		p[script.Capacity] = least
	}
	g.planPrefix(p[script.Capacity])
	for goroutine := range uint8(oneOf(r, 2, 2, 2, 3)) {
		g.add(oneOf(r, 1, 1, 1, 1, 2, 2, 2, 3), slot{goroutine: goroutine + 1})
	}
	g.add(oneOf(r, 0, 0, 1, 2, 4), slot{flow: oneOf(r, machine.Fills, machine.Keeps)})
	for maxLength > 0 && len(g.plan) > maxLength {
		i := r.Intn(len(g.plan))
		g.plan = slices.Delete(g.plan, i, i+1)
	}
	return bounds.Clamp(p)
}

func oneOf[T any](r *rng.Rand, options ...T) T { return options[r.Intn(len(options))] }

func (g *Small) add(n int, s slot) {
	for range n {
		g.plan = append(g.plan, s)
	}
}

func (g *Small) planPrefix(capacity uint64) {
	switch r := &g.rand; r.Intn(11) {
	case 0, 1, 2:
	case 3, 4, 5, 6:
		g.add(1+r.Intn(3), slot{flow: machine.Fills})
	case 7, 8:
		fills := 1 + r.Intn(4)
		g.add(fills, slot{flow: machine.Fills})
		g.add(fills-r.Intn(2)*r.Intn(fills), slot{flow: machine.Drains})
	case 9:
		// To the edge: the fills end at a refusal, and a target that grows does so at powers of two.
		fills := 1<<oneOf(r, 2, 3, 3, 4, 4, 5, 6, 7) - r.Intn(2)
		if capacity <= mostFills && r.OneIn(2) {
			fills = int(capacity)
		}
		g.add(fills, slot{flow: machine.Fills})
		g.add(r.Intn(2)*r.Intn(3), slot{flow: machine.Drains})
	default:
		g.add(1+r.Intn(10), slot{})
	}
}

// Next draws the next step.
func (g *Small) Next(c *machine.Cursor, step *script.Step) bool {
	if len(g.weights) == 0 {
		g.weigh(c.Verbs)
	}
	if g.last != nil {
		g.advance(c)
	}
	for ; len(g.plan) > 0; g.plan = g.plan[1:] {
		s := g.plan[0]
		if g.noGroup {
			s.goroutine = 0
		}
		if s.goroutine > g.goroutine {
			g.goroutine, g.ownName, g.firstName = s.goroutine, c.Named+1, cmp.Or(g.firstName, c.Named+1)
		}
		if s.kept != nil {
			g.keep(s.kept, c.Named, step)
			g.plan, g.last, g.held = g.plan[1:], nil, 1
			return true
		}
		// A name that was wrong for a verb says little against the verb.
		if g.last == nil || g.last.Op.Role() != script.Uses || g.skips%namesPerVerb == 0 {
			g.last = g.drawVerb(c.Verbs, s)
		}
		if g.last != nil {
			g.drawStep(c, s.goroutine, step)
			return true
		}
	}
	return false
}

// weigh leaves some verbs out of this script, and makes the rare ones common: there are too few steps for them to wait.
func (g *Small) weigh(verbs []machine.Verb) {
	for i := range verbs {
		weight := max(verbs[i].Weight, 50) * oneOf(&g.rand, 1, 16, 16, 16, 48)
		if verbs[i].Slow || verbs[i].Racy {
			weight = 0
		}
		g.weights = append(g.weights, weight)
	}
}

// advance moves on in the plan, by what came of the last step.
func (g *Small) advance(c *machine.Cursor) {
	s := &g.plan[0]
	if c.Last == machine.Skipped {
		if g.skips++; g.skips == mostSkips {
			g.noGroup = g.noGroup || s.goroutine == 1
			g.plan, g.skips = g.plan[1:], 0
		}
		return
	}
	g.skips = 0
	if c.Last == machine.Done {
		if g.held += direction(g.last.Flow); s.goroutine != 0 {
			g.imbalance += direction(g.last.Flow)
		}
	}
	switch {
	case c.Last == machine.Refused && g.last.Flaky && g.last.Flow != machine.Keeps && g.firstName == 0 && !g.rand.OneIn(4):
		*s = slot{flow: machine.Fills + machine.Drains - g.last.Flow} // it waits, and no group starts beside a waiter
	case c.Last == machine.Refused && s.flow != machine.Keeps: // so would the next be
		for flow := s.flow; len(g.plan) > 0 && g.plan[0].flow == flow; {
			g.plan = g.plan[1:]
		}
	default:
		g.plan = g.plan[1:]
	}
}

func direction(flow machine.Flow) int {
	return [...]int{machine.Fills: 1, machine.Drains: -1, machine.Clears: 0}[flow]
}

func (g *Small) drawVerb(verbs []machine.Verb, s slot) *machine.Verb {
	var chosen *machine.Verb
	total := 0
	for i := range verbs {
		v, weight := &verbs[i], g.weights[i]
		switch {
		case s.flow != machine.Keeps && v.Flow != s.flow:
			continue
		case v.Final && s.goroutine != 0 && (len(g.plan) == 1 || g.plan[1].goroutine != s.goroutine):
			weight *= 6 // a goroutine has little to do after it
		case v.Final, s.goroutine == 0 && v.Flow == machine.Drains && g.held <= 0:
			weight /= 8
		case s.goroutine != 0 && v.Flow == machine.Keeps && v.Op.Role() == script.Uses:
			weight *= 4 // a cancel or a realloc, which has two things to keep in step
		case s.goroutine != 0 && v.Flaky:
			weight *= 2 // it does what its Try call does, and may wait too
		case v.Flaky && s.flow != machine.Keeps: // it needs a goroutine, and may not even get the state there
			weight = (weight + 15) / 16
		}
		if s.goroutine != 0 && g.balances && g.imbalance*direction(v.Flow) > 0 {
			weight = (weight + 5) / 6
		}
		if total += weight; weight > 0 && g.rand.Intn(total) < weight {
			chosen = v
		}
	}
	return chosen
}

func (g *Small) drawStep(c *machine.Cursor, goroutine uint8, step *script.Step) {
	r, v := &g.rand, g.last
	m := machine.Move{Op: v.Op, Label: v.Label, Pick: machine.Choice{Aim: machine.PickAny, N: r.Uint64()}}
	// The machine knows no name of the group yet. What a goroutine gives back is mostly its own, or older.
	first, last := g.firstName, c.Named
	if v.Flow == machine.Drains && !r.OneIn(8) {
		first = g.ownName
	}
	if goroutine != 0 && first <= last && (g.skips%namesPerVerb > 0 || r.OneIn(2)) {
		m.Pick = machine.Choice{N: uint64(first) + r.Below(uint64(last-first)+1)}
	}
	for i := range v.Op.NumArgs() {
		switch small := v.Small[i]; {
		case len(small) == 0 || r.OneIn(16):
			m.Args[i] = machine.Choice{Aim: machine.Aim(1 + r.Intn(int(machine.NumAims)-1)), N: r.Spread(0, 256)}
		case i == 0 && v.Op.ArgKind(i) != script.Value:
			m.Args[i].N = min(g.drawSize(small), v.Max[i])
		default:
			m.Args[i].N = small[r.Intn(2)*r.Intn(len(small))]
		}
	}
	c.Resolve(&m, step)
	step.Goroutine = goroutine
}

// drawSize mostly returns a size that the script has used, since calls of one size class have most in common.
func (g *Small) drawSize(small []uint64) uint64 {
	r := &g.rand
	if n := len(g.palette); n > 0 && !r.OneIn(3*n) {
		return g.palette[r.Intn(n)]
	}
	size := oneOf(r, oneOf(r, small...), oneOf(r, small...), 1+r.Below(4), r.Spread(1, 64), 1<<r.Intn(13))
	g.palette = append(g.palette, size)
	return size
}
