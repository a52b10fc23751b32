package guide

import (
	"math"

	"github.com/allocheck/allocheck/internal/generate"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

const (
	// mostLive is what blind runs reach too, so no target is asked for more than it could always be.
	mostLive = 66_000
	// mostLiveBytes keeps what is live well within any machine's memory.
	mostLiveBytes = 64 << 20
	// Beside more live things than this, a Validate that is quadratic would look like a hang.
	manyLive = 4200
)

// planTail chooses the mixed moves that end a run, beside what the plan has put in g.tailPlan.
func (g *Guide) planTail() {
	k, r, tail := g.knowledge, &g.rand, &g.tailPlan
	if tail.Moves == 0 {
		tail.Moves = int(r.Spread(2, 15))
		tail.Moves = max(tail.Moves, min(g.run.MinSteps, 2000))
	}
	var most, longest uint64
	for i := range g.verbs {
		for j, arg := range g.verbs[i].Op.Info().Args {
			if arg.Kind == script.Duration {
				longest = max(longest, g.verbs[i].Max[j])
			} else if generate.TakesNumbers(&g.verbs[i], j) {
				most = max(most, g.verbs[i].Max[j])
			}
		}
	}
	if most > 0 && r.OneIn(16) { // the promises may allow more than is ordinary
		most = math.MaxUint64
	}
	if most > 0 && (len(tail.Numbers) == 0 || r.OneIn(2)) {
		tail.Numbers = k.appendPalette(r, tail.Numbers, most)
	}
	if k.TakesNumbers = most > 0 || longest > 0; longest > 0 {
		if wait, ok := k.threshold(r, oneOf[uint64](r, 1e3, 1e6), longest); ok {
			tail.Waits = []uint64{wait, g.knowledge.near(r, wait)}
		}
	}
}

// anySize draws a size for a step that fills.
func (g *Guide) anySize() uint64 {
	r := &g.rand
	switch r.Intn(6) {
	case 0, 1:
		if n, ok := g.knowledge.threshold(r, 1, g.mostSize); ok {
			return max(g.knowledge.near(r, n), 1)
		}
	case 2, 3:
		return r.Spread(1, max(g.mostSize, 1))
	}
	return r.Spread(1, max(min(g.mostSize/4, 1024), 1))
}

// planTotal brings a count, or a sum of sizes, to a threshold: that of what is live, of what has been
// given back, or of all that has passed through.
func (g *Guide) planTotal() {
	affordable := uint64(g.run.Length / Cost(2, 0))
	if g.mostSize > 1 && !g.rand.OneIn(4) {
		g.planSum(affordable)
	} else {
		g.planCount(affordable)
	}
}

func (g *Guide) planSum(affordable uint64) {
	r := &g.rand
	total, ok := g.knowledge.threshold(r, oneOf[uint64](r, 8, 4096), 1<<40)
	if r.OneIn(2) { // a limit on a total is most often above any one size, where no edge is
		if n, above := g.knowledge.constant(r, g.mostSize/4, mostLiveBytes); above {
			total, ok = n, true
		}
	}
	if !ok {
		return
	}
	total += oneOf[uint64](r, 0, 0, 0, 0, 1)
	size := divisor(r, total, g.mostSize)
	switch count := total / size; {
	case count > affordable:
	case count > mostLive || total > mostLiveBytes || r.OneIn(8):
		g.planCycle(count, size)
	default:
		g.planLive(count, size, total%size)
	}
}

func (g *Guide) planCount(affordable uint64) {
	r := &g.rand
	total, ok := g.knowledge.constant(r, oneOf[uint64](r, 8, 256, 1024), affordable)
	if !ok {
		return
	}
	g.run.Length *= 8 // large sizes cost more, and a run that stops short of the count is wasted
	size, count := g.anySize(), total+oneOf[uint64](r, 0, 0, 1, 2, 16, 64)-r.Below(2)
	switch {
	case g.fills < 0 || count > mostLive || size > mostLiveBytes/count || r.OneIn(2):
		g.planCycle(count, size)
	case r.OneIn(2):
		g.planStairs(total, size)
	default:
		g.planLive(count, size, 0)
	}
}

// planStairs takes the number of live things past count, and resizes one at each number near it.
func (g *Guide) planStairs(count, size uint64) {
	const stairs = 3
	g.tailPlan.Numbers, g.tailPlan.Plain = []uint64{size}, count > manyLive
	g.add(g.fills, newest, size)
	g.addLoop(0, count-stairs-1)
	resizes := g.anyVerb(generate.Resizes)
	for i := range uint64(2 * stairs) {
		if g.add(g.fills, newest, size); resizes >= 0 {
			// It has a neighbour, so it must most often move to grow.
			g.add(resizes, machine.Choice{N: max(g.defined-1, 1)}, 2*size+i)
		}
	}
}

// planLive makes count things of one size, and one of the size rest, and may give them back.
func (g *Guide) planLive(count, size, rest uint64) {
	r := &g.rand
	g.tailPlan.Numbers, g.tailPlan.Plain = []uint64{size}, count > manyLive
	if count > 1 && size+rest <= g.mostSize && !r.OneIn(4) { // so that the last is of the same class, too
		count, rest = count-1, size+rest
	}
	g.add(g.fills, newest, size)
	g.addLoop(0, count-1)
	if rest > 0 {
		g.add(g.fills, newest, rest)
		count++
	}
	if g.drains < 0 || r.OneIn(6) {
		return
	}
	for range r.Intn(2) * r.Intn(3) { // these stay
		g.add(g.fills, newest, oneOf(r, size, g.anySize()))
	}
	g.add(g.drains, oldest, size)
	g.addLoop(len(g.plan)-1, count-1)
	if g.tailPlan.Plain = false; r.OneIn(2) { // what was cached is asked for again
		g.add(g.fills, newest, size)
		g.addLoop(len(g.plan)-1, oneOf(r, 1, 8, count))
		g.tailPlan.Plain = count > manyLive
	}
}

// planRare has few runs, so each begins with things that are live, given back, and made again.
func (g *Guide) planRare() {
	g.tailPlan.Moves, g.tailPlan.Rare = int(g.rand.Spread(4, 31)), 2
	if g.fills < 0 || g.drains < 0 {
		return
	}
	for range 3 {
		size := g.anySize()
		g.add(g.fills, newest, size)
		g.add(g.fills, newest, size)
		g.add(g.drains, newest, size)
		if resizes := g.anyVerb(generate.Resizes); resizes >= 0 && g.rand.OneIn(2) {
			g.add(resizes, newest, g.anySize())
		}
		if g.rand.OneIn(2) {
			g.add(g.fills, newest, size)
		}
	}
}
