package generate

import (
	"math"
	"math/bits"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/script"
)

// A shape is a kind of run that chance would seldom make. Shapes come at fixed turns, so that every
// search has them whatever its seed. Every second run is a turn; the others, and the turns that no
// shape takes, are mixed runs.
type shape struct {
	name, reason string

	period, offset uint64 // it takes the turns that leave offset when divided by period
	until          uint64 // if not 0, only those below this
	halved         bool   // after firstTurns it takes only half of them

	// plan returns the nth run of this shape.
	plan func(r *rng.Rand, nth, seed uint64) plan
}

const (
	// past16Bits is a count at which a 16-bit counter has wrapped.
	past16Bits = 66_000
	// In this many turns each shape that is halved has been through all its sizes.
	firstTurns = 512
)

// shapes is in order of precedence. The counts lie just past 256 and the powers of two above it.
var shapes = [...]shape{
	{
		name: "every step", reason: "a slow target gets only a few runs, and each of its steps must be in one",
		period: 4, offset: 0, until: 5,
		plan: func(*rng.Rand, uint64, uint64) plan { return plan{layout: tour} },
	},
	{
		name: "every slow step", reason: "the same for races, which mixed runs draw seldom",
		period: 2, offset: 1, until: 6,
		plan: func(*rng.Rand, uint64, uint64) plan { return plan{layout: slowTour} },
	},
	{
		name: "long cycle", reason: "a 16-bit position or generation wraps",
		period: 4096, offset: 600,
		plan: func(*rng.Rand, uint64, uint64) plan { return plan{layout: repeatedCycle, count: past16Bits} },
	},
	{
		name: "long cycle beside live things", reason: "the wrap does harm only while something older is live",
		period: 4096, offset: 850,
		plan: func(*rng.Rand, uint64, uint64) plan {
			return plan{layout: repeatedCycle, count: past16Bits, prefilled: true}
		},
	},
	{
		name: "very many live", reason: "a 16-bit count or index of live things wraps",
		period: 4096, offset: 1100,
		plan: func(*rng.Rand, uint64, uint64) plan { return plan{layout: manyLive, count: past16Bits} },
	},
	{
		name: "every small size", reason: "a table of size classes is wrong at one size, most often below 4 KiB",
		period: 16, offset: 7, until: 128,
		plan: func(_ *rng.Rand, nth, _ uint64) plan { return plan{layout: sizeScan, sizes: everySize(nth)} },
	},
	{
		name: "every larger size", reason: "the same up to 64 KiB, from where the row above leaves off",
		period: 64, offset: 7,
		plan: func(_ *rng.Rand, nth, _ uint64) plan { return plan{layout: sizeScan, sizes: everySize(6 + nth)} },
	},
	{
		name: "every class edge", reason: "sizes too many to try one by one go wrong at the edge of a class",
		period: 64, offset: 50,
		plan: func(_ *rng.Rand, nth, _ uint64) plan { return plan{layout: sizeScan, sizes: everyEdge(nth)} },
	},
	{
		name: "many live", reason: "a table grows, a tree deepens, or an 8-bit count wraps",
		period: 64, offset: 27, halved: true,
		plan: func(_ *rng.Rand, nth, _ uint64) plan {
			return plan{layout: manyLive, count: [...]int{600, 1100, 300, 2100, 600, 4200, 300, 1100}[nth%8]}
		},
	},
	{
		name: "cycle", reason: "a ring or an 8-bit generation wraps, or a small leak adds up",
		period: 32, offset: 13, halved: true,
		plan: func(_ *rng.Rand, nth, _ uint64) plan {
			return plan{layout: repeatedCycle, count: [...]int{270, 270, 530, 270, 1050, 270, 270, 4200}[nth%8]}
		},
	},
	{
		name: "one size", reason: "the slabs of one size class fill, and the next is begun",
		period: 16, offset: 9, halved: true,
		plan: func(r *rng.Rand, nth, seed uint64) plan {
			size := sizeClass((nth*13 + seed) % numClasses)
			return plan{layout: oneSize, size: size, count: min(max(66<<10/int(size), 66), 1030) + r.Intn(8)}
		},
	},
}

// shapeOf returns the shape of a run, or nil for a mixed one.
func shapeOf(r *rng.Rand, index uint64) *shape {
	turn := index / 2
	evenIfHalved := turn < firstTurns || r.OneIn(2)
	if index%2 == 0 {
		return nil
	}
	for i := range shapes {
		s := &shapes[i]
		if turn%s.period == s.offset && (s.until == 0 || turn < s.until) && (!s.halved || evenIfHalved) {
			return s
		}
	}
	return nil
}

const numClasses = 32

// sizeClass counts from 8 to 64 in eights, and on to 4096 in four steps to each doubling.
func sizeClass(i uint64) uint64 {
	if i < 4 {
		return 8 * (i + 1)
	}
	return (5 + i%4) << (2 + i/4)
}

// A plan is one run of some shape. The zero plan is that of a mixed run.
type plan struct {
	layout    layout
	count     int    // of live things, or of times round the cycle
	size      uint64 // for oneSize
	sizes     series // for sizeScan
	prefilled bool   // for repeatedCycle: other things are live meanwhile
}

// limits returns the moves and the work that a shaped run may take.
func (p *plan) limits() (moves int, work uint64) {
	switch p.layout {
	case sizeScan:
		return math.MaxInt, 16 * usualWork
	case tour, slowTour:
		return math.MaxInt, math.MaxUint64
	}
	return 16 * p.count, usualWork + 2048*uint64(p.count)
}

// affordsThorough reports whether a shaped run stays quick if every byte is checked.
func (p *plan) affordsThorough() bool { return p.count < past16Bits && p.sizes.small() }

// PlainRuns is the number of early runs in which no mixed one has slow steps.
const PlainRuns = 48

// limitMixed draws the limits of a mixed run. The first runs of a search are the shortest.
func (s *Swarm) limitMixed(index uint64) {
	r := &s.rand
	s.beforeTours = index < 4
	s.slowSteps = index >= PlainRuns && r.OneIn(14)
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

// capacity draws a capacity that suits the plan.
func (s *Swarm) capacity(span script.Range) uint64 {
	r := &s.rand
	c := r.Spread(span.Min, span.Max)
	switch roll := r.Intn(16); {
	case s.prefilled: // a counter that wraps does no harm where the capacity divides its range
		c = span.Max
		if bits.OnesCount64(c) == 1 {
			c--
		}
	case s.layout == tour: // so that a few steps fill it
		c = span.Min
	case s.layout == slowTour: // so that few calls of a race are refused
		c = max(c, r.Spread(span.Min, span.Max), r.Spread(span.Min, span.Max))
	case s.layout == sizeScan, (s.layout == manyLive || s.layout == oneSize) && (roll < 12 || s.count == past16Bits), roll == 0:
		c = span.Max
	case roll < 3, s.short && roll < 10:
		c = span.Min
	case roll < 7:
		c = 1 << max(bits.Len64(c)-1, 0)
	case roll < 12:
		c = min(c, r.Spread(span.Min, span.Max))
	}
	return max(c, 1)
}
