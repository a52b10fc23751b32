package guide

import (
	"math"
	"math/bits"
	"slices"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/generate"
	"github.com/allocheck/allocheck/internal/machine"
)

// A threshold that is computed, or stands in a table, shows as a change in behaviour between two sizes.
// A probe measures one size on a new instance. Between two sizes a measure is smooth if it stays the
// same or rises as the size does, and where it is not, the interval is halved down to its edge.
//
// Intervals are cut at powers of two from their start. Both ends then round alike, so rounding does not
// pass for an edge until the interval is narrower than the granule.

// The measures of a probe.
const (
	granted = iota
	capacity
	distance // between two blocks
	movesToGrow
	movesToHalve
	movesFromLeast
	firstFootprint
	secondFootprint // what the second block adds
	freedFootprint  // what freeing gives back
	numMeasures
)

// A Reading has each measure of one size.
type Reading [numMeasures]uint64

// A Bisection is the state of the search for edges.
type Bisection struct {
	Most     uint64 // the largest size; 0 before the first probe
	Readings map[uint64]Reading
	Open     []Octave
	// Edges has, for each measure and octave that has some, the last size before each change.
	Edges [][]uint64
	// LastClass is the capacity of the largest block, if smaller requests get that too.
	LastClass uint64
	// Noise counts, by measure, the probes that were made again and gave another reading.
	Noise [numMeasures]int
	Again uint64 // the size to probe again, or 0
	Done  bool
}

// An Octave is the search of one measure over one doubling of the size. Each gets the same attention, so
// that a measure that is all noise, or a range with many size classes, does not hide the others.
type Octave struct {
	Measure   int
	Intervals [][2]uint64 // that may hold an edge; the last is the next to be halved
	Edges     int         // 1 + its index in Bisection.Edges, or 0
}

const (
	mostProbes         = 4096
	mostEdgesPerOctave = 10
	// One probe in so many is made again, and a measure that has then differed so often is given up.
	againPeriod, mostNoise = 8, 3
	// An octave starts so far below a power of two, which leaves a size class most room to show.
	belowPower = 63
)

func (b *Bisection) edge(r *rng.Rand) uint64 {
	if len(b.Edges) == 0 {
		return 0
	}
	// Of a few, it takes the one that says most: it stands alone, and not at a power of two, which blind runs try.
	best, least := uint64(0), math.MaxInt
	for range 1 + r.Intn(4) {
		if edges := b.Edges[r.Intn(len(b.Edges))]; len(edges) > 0 {
			n, crowd := edges[r.Intn(min(2+r.Intn(len(edges)), len(edges)))], len(edges) // the sharpest come first
			if bits.OnesCount64(n) == 1 || bits.OnesCount64(n+1) == 1 {
				crowd += mostEdgesPerOctave
			}
			if crowd < least {
				best, least = n+r.Below(2), crowd // either side of it may be the wrong one
			}
		}
	}
	return best
}

func (b *Bisection) begin(most uint64) {
	b.Most, b.Readings = most, map[uint64]Reading{}
	for power := uint64(64); power != 0 && power-belowPower < most; power *= 2 {
		for measure := range numMeasures {
			b.Open = append(b.Open, Octave{Measure: measure, Intervals: [][2]uint64{{power - belowPower, min(2*power-belowPower, most)}}})
		}
	}
}

// nextSize halves intervals as far as the readings allow, and returns a size that is needed to go on.
func (b *Bisection) nextSize(r *rng.Rand) (uint64, bool) {
	if b.Again != 0 {
		return b.Again, true
	}
	for len(b.Open) > 0 && len(b.Readings) < mostProbes {
		i := r.Intn(len(b.Open))
		if o := &b.Open[i]; b.Noise[o.Measure] >= mostNoise {
			if o.Edges > 0 {
				b.Edges[o.Edges-1] = nil
			}
		} else if size, ok := b.advance(o); ok {
			return size, true
		}
		b.Open = slices.Delete(b.Open, i, i+1)
	}
	b.Readings, b.Open, b.Done = nil, nil, true
	return 0, false
}

func (b *Bisection) advance(o *Octave) (uint64, bool) {
	for len(o.Intervals) > 0 && (o.Edges == 0 || len(b.Edges[o.Edges-1]) < mostEdgesPerOctave) {
		last := len(o.Intervals) - 1
		lo, hi := o.Intervals[last][0], o.Intervals[last][1]
		mid := lo + 1<<bits.Len64(hi-lo-1)/2
		for _, size := range [...]uint64{lo, hi, mid} {
			if _, known := b.Readings[size]; !known && (size != mid || b.change(o.Measure, lo, hi) > 0) {
				return size, true
			}
		}
		switch o.Intervals = o.Intervals[:last]; {
		case b.change(o.Measure, lo, hi) == 0:
		case hi == lo+1:
			if o.Edges == 0 {
				b.Edges = append(b.Edges, nil)
				o.Edges = len(b.Edges)
			}
			b.Edges[o.Edges-1] = append(b.Edges[o.Edges-1], lo)
		case b.change(o.Measure, lo, mid) > b.change(o.Measure, mid, hi):
			o.Intervals = append(o.Intervals, [2]uint64{mid, hi}, [2]uint64{lo, mid})
		default:
			o.Intervals = append(o.Intervals, [2]uint64{lo, mid}, [2]uint64{mid, hi})
		}
	}
	return 0, false
}

func (b *Bisection) note(size uint64, reading *Reading) {
	earlier, again := b.Readings[size]
	if b.Again = 0; !again {
		if b.Readings[size] = *reading; len(b.Readings)%againPeriod == 0 || len(b.Readings) < againPeriod {
			b.Again = size
		}
		return
	}
	for measure := range b.Noise {
		if earlier[measure] != reading[measure] {
			b.Noise[measure]++
		}
	}
}

// change returns how far a measure is from being smooth between two sizes.
func (b *Bisection) change(measure int, lo, hi uint64) uint64 {
	from, to := b.Readings[lo][measure], b.Readings[hi][measure]
	if measure == granted || measure >= movesToGrow && measure <= movesFromLeast {
		return apart(from, to)
	}
	return min(apart(from, to), apart(from+hi-lo, to))
}

func apart(a, b uint64) uint64 { return max(a, b) - min(a, b) }

// The steps of a probe.
const (
	probeFirst = iota
	probeSecond
	probeGrow
	probeHalve
	probeLeast
	probeFromLeast
	probeFree
	numProbeSteps
)

// planProbe plans a probe, or reports that none is needed.
func (g *Guide) planProbe(c *machine.Cursor) bool {
	b := &g.knowledge.Bisection
	if b.Most == 0 {
		if b.Done = g.fills < 0 || g.mostSize == 0; b.Done {
			return false
		}
		b.begin(g.mostSize)
	}
	size, ok := b.nextSize(&g.rand)
	if !ok {
		return false
	}
	g.probed, c.Env.Observed = size, &g.observed
	resize := func(nth, size uint64) {
		g.addOrSkip(generate.FirstVerb(c.Verbs, generate.Resizes), machine.Choice{N: nth}, size)
	}
	g.addOrSkip(g.fills, newest, size)
	g.addOrSkip(g.fills, newest, size)
	resize(2, size+1)
	resize(1, size/2+1)
	g.addOrSkip(g.fills, newest, 1)
	resize(3, size)
	g.addOrSkip(g.drains, machine.Choice{N: 2}, size)
	return true
}

// addOrSkip adds a move, or one that does nothing if the target lacks the verb.
func (g *Guide) addOrSkip(verb int, pick machine.Choice, size uint64) {
	if verb < 0 {
		g.plan = append(g.plan, loopMove(0, 0))
	} else {
		g.add(verb, pick, size)
	}
}

// noteProbe takes in a probe that has been played to its end.
func (g *Guide) noteProbe() {
	b, seen := &g.knowledge.Bisection, &g.observations
	if !slices.ContainsFunc(seen[:], func(o machine.Observation) bool { return o.Made }) && len(b.Readings) == 0 {
		b.Readings, b.Open, b.Done = nil, nil, true // this kind of target observes nothing
		return
	}
	first, second := seen[probeFirst], seen[probeSecond]
	moved := func(from, to int) uint64 { return min(apart(seen[from].Place, seen[to].Place), 1) }
	reading := Reading{
		granted: min(first.Capacity, 1), capacity: first.Capacity,
		movesToGrow: moved(probeSecond, probeGrow), movesToHalve: moved(probeFirst, probeHalve), movesFromLeast: moved(probeLeast, probeFromLeast),
		firstFootprint: first.Footprint, secondFootprint: apart(first.Footprint, second.Footprint),
		freedFootprint: apart(seen[probeFromLeast].Footprint, seen[probeFree].Footprint),
	}
	if second.Capacity > 0 && (first.Repeats || !g.run.Repeatable) {
		reading[distance] = apart(first.Place, second.Place)
	}
	if b.note(g.probed, &reading); first.Capacity >= b.Most && g.probed < b.Most/4*3 {
		b.LastClass = first.Capacity
	}
}
