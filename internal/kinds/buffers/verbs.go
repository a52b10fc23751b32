package buffers

import (
	"math"
	"math/bits"
	"slices"

	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/buffers/bufferdef"
	"github.com/allocheck/allocheck/internal/kinds/collector"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// fields names what brings each step into a description.
var fields = map[script.Op]string{
	bufferdef.Write: "Write", bufferdef.Read: "Read", bufferdef.WriteByte: "WriteByte", bufferdef.ReadByte: "ReadByte",
	bufferdef.ReadFrom: "ReadFrom", bufferdef.WriteTo: "WriteTo", bufferdef.Peek: "Peek", bufferdef.Discard: "Discard",
	queuedef.Len: "Len", blockdef.Reset: "Reset", commondef.Validate: "Validate", commondef.Close: "Close",
	commondef.Race: "Concurrent", queuedef.Burst: "Concurrent", queuedef.CloseRace: "Close",
}

const (
	// A buffer that grows is given at least this much at once, which is past the usual sizes of a chunk.
	leastGrowth = 128 << 10
	// mostPieces is the most that a generated reader cuts its bytes into.
	mostPieces = 1024
	// After this many reads in a row, a generated one asks for all that is left.
	mostReadsInRow = 1024
	// A larger buffer is not filled or drained a byte at a time, which would take nearly all the steps of a check.
	mostByteByByte = 1024
)

// largestOrdinarySize is enough to go round the buffer twice in one call.
func (m *bufferMachine) largestOrdinarySize() uint64 {
	most := 2*min(uint64(m.ringSize()), mostAtOnce) + 2
	if m.p.Unbounded {
		most = max(most, leastGrowth)
	}
	return min(most, mostAtOnce)
}

// Verbs lists the steps that this instance has.
func (m *bufferMachine) Verbs() []machine.Verb {
	b, most, size := &m.buffer, m.largestOrdinarySize(), uint64(m.ringSize())
	sizes := slices.Compact(slices.Sorted(slices.Values([]uint64{0, 1, 2, size, size + 1})))
	habits := slices.Compact([]uint64{0, uint64(breaks & m.p.habits()), uint64(endsWithBytes), uint64(pauses | scribbles)})
	verbs := make([]machine.Verb, 0, 16+len(b.Extra))
	offer := func(has bool, v machine.Verb) {
		if has {
			verbs = append(verbs, v)
		}
	}
	moves := func(op script.Op, flow machine.Flow, weight int) {
		offer(m.has(op), machine.Verb{
			Op: op, Flow: flow, Weight: weight, Flaky: m.p.Blocks,
			Max: machine.Limits{most, most, uint64(m.p.habits())}, Small: machine.Samples{sizes, {0, 1}, habits},
		})
	}
	moves(bufferdef.Write, machine.Fills, 100)
	moves(bufferdef.Read, machine.Drains, 100)
	fills, drains := machine.Fills, machine.Drains
	if m.p.mostThatFits(m.holds) > mostByteByByte {
		fills, drains = machine.Keeps, machine.Keeps
	}
	moves(bufferdef.WriteByte, fills, 30)
	moves(bufferdef.ReadByte, drains, 30)
	moves(bufferdef.ReadFrom, machine.Fills, 40)
	moves(bufferdef.WriteTo, machine.Drains, 40)
	moves(bufferdef.Discard, machine.Drains, 40)
	moves(bufferdef.Peek, machine.Keeps, 40)
	offer(b.Len != nil, machine.Verb{Op: queuedef.Len, Weight: 25})
	offer(b.Reset != nil, machine.Verb{Op: blockdef.Reset, Flow: machine.Clears, Weight: 4})
	offer(b.Validate != nil, machine.Verb{Op: commondef.Validate, Weight: 9})
	offer(m.p.Blocks && b.Close != nil, machine.Verb{Op: commondef.Close, Weight: 4, Final: true})
	offer(m.p.Concurrent, waiting.RaceVerb(commondef.Race))
	offer(m.p.Concurrent, waiting.RaceVerb(queuedef.Burst))
	offer(m.p.Blocks && b.Close != nil, waiting.RaceVerb(queuedef.CloseRace))
	return collector.AppendVerb(action.AppendVerbs(verbs, b.Extra, uint64(m.capacity)), m.env)
}

// Pick is never of use, since no step of a buffer uses a name.
func (*bufferMachine) Pick(script.Op, machine.Choice) script.Name { return 0 }

// Aim chooses an argument.
func (m *bufferMachine) Aim(s *script.Step, i int, c machine.Choice) uint64 {
	switch kind := s.Op.ArgKind(i); {
	case s.Op == commondef.Action:
		return action.Aim(action.Find(m.buffer.Extra, s.Label), c, uint64(m.capacity))
	case kind == script.Goroutines:
		return 2
	case waiting.IsRace(s.Op):
		return waiting.AimRace(s.Op, i, c)
	case kind == script.Selector:
		return c.N & uint64(m.p.habits())
	case kind == script.Count && c.N < s.Args[0] && c.N > 0:
		return max(c.N, s.Args[0]/mostPieces)
	case kind == script.Count:
		return 0
	}
	if s.Op == bufferdef.WriteTo && (m.p.StickyErrors || c.Aim > machine.AimClass && c.N%3 == 2) {
		return 0 // a writer that takes nothing, as a closed connection does, leaves a ring's two ends as they were
	}
	least, most := m.sizes(s.Op)
	if c.Aim > machine.AimClass {
		least = 1
	}
	return max(c.Nudged(m.aimSize(s.Op, c), uint64(max(most, 0))), uint64(least))
}

// aimSize aims at the edges of what the buffer holds, and of the array that it most likely holds it in.
func (m *bufferMachine) aimSize(op script.Op, c machine.Choice) uint64 {
	most, ring, held := m.largestOrdinarySize(), m.ringSize(), m.model.Len()
	position, rest := m.written-held, held+len(m.pending)
	if writes(op) {
		if position, rest = m.written, max(m.holds-held, 0); m.p.Unbounded {
			rest = ring - held%ring
		}
	} else if m.readsInRow > mostReadsInRow {
		return uint64(rest)
	}
	switch c.Aim {
	case machine.AimTop:
		if op == bufferdef.Discard { // where a sum with a position overflows
			return math.MaxInt - c.N%2*uint64(held)
		}
	case machine.AimShare:
		return uint64(ring) / (1 + c.N%4)
	case machine.AimWidest, machine.AimRest, machine.AimHalfRefused:
		return uint64(rest)
	case machine.AimGap:
		if c.N%4 == 0 { // a buffer that grows, or has chunks, has its edges at powers of two
			ring = 1 << min(c.N/4%17, uint64(bits.Len64(most)))
		}
		return uint64(ring - position%ring)
	case machine.AimRecent:
		return min(uint64(m.recent[c.N%2]), most)
	case machine.AimOwn:
		return min(uint64([...]int{held, held / 2, rest / 2, position % ring}[c.N%4]), most)
	}
	return c.Shaped(most)
}
