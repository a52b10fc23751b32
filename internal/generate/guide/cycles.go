package guide

import (
	"math"

	"github.com/allocheck/allocheck/internal/generate"
	"github.com/allocheck/allocheck/internal/machine"
)

// Long histories. A cycle gives back all that it takes, so that it can go on for millions of rounds.

const (
	// volume takes a 32-bit position round, and the largest capacity further.
	volume = 1<<32 + 1<<27
	// A trial makes one of so many parts of it.
	volumeTrials = 128
	// mostVolumeRounds rules out sizes that are too small to get there.
	mostVolumeRounds = 1 << 23
)

// planLongCycle goes on for as long as it may, or stops at a threshold that is too far for Totals.
func (g *Guide) planLongCycle() {
	r, affordable := &g.rand, uint64(g.run.Length/Cost(2, 0))
	rounds, ok := g.knowledge.constant(r, affordable/16+2, affordable)
	if rounds += oneOf[uint64](r, 0, 1, 2, 64) - 1; !ok || r.OneIn(2) {
		rounds = math.MaxUint64
	}
	g.planCycle(rounds, g.anySize())
}

// planLongest gets as far as it can, and so takes a small size.
func (g *Guide) planLongest() {
	g.planCycle(math.MaxUint64, g.rand.Spread(1, max(min(g.mostSize/4, 128), 1)))
}

// planCycle plans rounds of a cycle on things of one size, or mostly so, beside some that stay.
func (g *Guide) planCycle(rounds, size uint64) {
	r := &g.rand
	g.tailPlan.Numbers = []uint64{size}
	clears := generate.FirstVerb(g.verbs, flows(machine.Clears))
	switch {
	case g.fills < 0 || g.verbs[g.fills].Op.Info().Generic:
		g.planAnyCycle(rounds)
	case clears >= 0 && (g.drains < 0 || g.run.Family != Longest && r.OneIn(12)):
		g.add(g.fills, newest, size)
		g.add(clears, newest, 0)
		g.addLoop(0, rounds-1)
	case g.drains < 0:
	case r.OneIn(2):
		g.planQueueCycle(rounds, size, r.Spread(1, 40))
	default:
		g.planStackCycle(rounds, size)
	}
}

// addBystanders plans things that stay live during a cycle, with holes between them. A sweep or a wrap
// often does its harm to those.
func (g *Guide) addBystanders(size uint64) {
	r := &g.rand
	count := r.Intn(9)
	for range count {
		g.add(g.fills, newest, oneOf(r, size, size, g.anySize()))
	}
	for range r.Intn(count/2 + 1) {
		g.add(g.drains, machine.Choice{Aim: machine.PickAny, N: r.Uint64()}, size)
	}
}

// planQueueCycle gives each thing back after lag more have been made.
func (g *Guide) planQueueCycle(rounds, size, lag uint64) {
	pick := oldest
	if g.run.Family != Volume && g.rand.OneIn(2) {
		g.addBystanders(size)
		pick = machine.Choice{N: g.defined + 1}
	}
	for range min(lag, max(g.mostSize/size/2, 1)) {
		g.add(g.fills, newest, size)
	}
	from := len(g.plan)
	g.add(g.fills, newest, size)
	g.add(g.drains, pick, size)
	g.addLoop(from, rounds-1)
}

// planStackCycle makes a few things, may work on them, and gives them back.
func (g *Guide) planStackCycle(rounds, size uint64) {
	r := &g.rand
	g.addBystanders(size)
	from, sizes := len(g.plan), []uint64{size}
	// A count that was aimed at is of single things.
	for range oneOf(r, 0, 0, 1, 3) {
		if g.run.Family == Cycles {
			sizes = append(sizes, oneOf(r, size, g.anySize()))
		}
	}
	for _, size := range sizes {
		g.add(g.anyVerb(flows(machine.Fills)), newest, size)
	}
	if resizes := g.anyVerb(generate.Resizes); resizes >= 0 && g.run.Family != Longest && r.OneIn(4) {
		g.add(resizes, newest, g.anySize())
	}
	for _, size := range sizes {
		g.add(g.anyVerb(flows(machine.Drains)), newest, size)
	}
	g.addLoop(from, rounds-1)
}

// planAnyCycle is for a target whose steps do not say what they take and give back. All may stay live.
func (g *Guide) planAnyCycle(rounds uint64) {
	for range 1 + g.rand.Intn(4) {
		if verb := g.rand.Intn(len(g.verbs)); !g.verbs[verb].Slow && !g.verbs[verb].Op.Info().Validates {
			g.add(verb, newest, 1)
		}
	}
	if len(g.plan) > 0 {
		g.addLoop(0, min(rounds-1, mostLive/uint64(len(g.plan))))
		g.tailPlan.Plain = true
	}
}

// planVolume passes over 4 GiB through the target, in pieces that straddle the wrap, with something always live.
func (g *Guide) planVolume() {
	r := &g.rand
	most := min(g.mostSize, g.capacity, 4<<20) / 3
	if most < volume/mostVolumeRounds || g.drains < 0 {
		return
	}
	size := most - r.Below(most/8)
	rounds := volume / size
	if g.run.Trial {
		rounds /= volumeTrials
	}
	g.tailPlan.Numbers = []uint64{size}
	g.add(g.fills, newest, size/2+r.Below(size/2))
	g.add(g.fills, newest, size)
	g.add(g.drains, oneOf(r, oldest, oldest, oldest, newest), size)
	g.plan = append(g.plan, loopMove(2, rounds))
}
