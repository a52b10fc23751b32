package blocks

import (
	"fmt"

	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
)

// The promise Fit. It rests on knowing exactly where the holes are. Where the promises leave that
// open, the machine sets holesUnknown and judges no fit until the target is empty: a guess could be a
// false alarm.

var fitNames = [...]string{AnyFit: "AnyFit", FirstFit: "FirstFit", BestFit: "BestFit", WorstFit: "WorstFit"}

func (m *blockMachine) judgesFit() bool { return m.p.Fit != NoFit && !m.holesUnknown }

// fitViolation reports a broken Fit. If the rule is ignored the run goes on, with the holes unknown.
func (m *blockMachine) fitViolation(s slot, shown, message string) *machine.Violation {
	m.holesUnknown = true
	v := blockdef.RuleFit.Broke("%s", message).Under(blockdef.PromiseFit).ShownBy("%s", shown)
	v.Advice += " Granule, Overhead and MinHole say what room a block takes."
	if s != 0 {
		v.Blaming(m.blocks[s].name)
	}
	return m.env.UnlessIgnored(v)
}

func (m *blockMachine) describeHole(after slot) string {
	lo, hi := m.layout.holeAfter(after)
	return fmt.Sprintf("the hole %s of %d", m.span(lo, hi), sat.Sub(hi, lo))
}

// judgeRefusal checks that no hole was sure to hold the request.
func (m *blockMachine) judgeRefusal(size, align uint64, err error) *machine.Violation {
	if !m.judgesFit() {
		return nil
	}
	padding := m.alignPadding
	if align != 0 {
		padding = max(align, m.alignPadding)
	}
	need := sat.Add(m.p.need(size), padding)
	if need > m.layout.widest() || need == 1<<64-1 && size != need {
		return nil
	}
	return m.fitViolation(0, refusedAs(err), fmt.Sprintf("a request for %s was refused (%v), though it needs %d and %s is free",
		bytesOf(size), err, need, m.describeHole(m.layout.first(need))))
}

// judgeHole returns the room that a block at start takes, and judges the choice of its hole, which
// is the one after prev. from is as in judgeAndPlace.
func (m *blockMachine) judgeHole(s, prev slot, start, align uint64, from *place) (room, *machine.Violation) {
	size := m.blocks[s].size
	need := m.p.need(size)
	taken := room{lo: sat.Sub(start, m.p.Overhead)}
	taken.hi = sat.Add(taken.lo, need)
	if !m.judgesFit() {
		return taken, nil
	}
	if size == 0 { // an empty block with capacity: nothing says what it takes
		m.holesUnknown = true
		return taken, nil
	}
	m.env.Count(counterFit, 1)
	lo, hi := m.layout.holeAfter(prev)
	if hi == m.size && taken.hi > hi && taken.hi-hi < m.p.Granule {
		taken.hi = hi // the region ends in part of a granule
	}
	if start < m.p.Overhead || taken.lo < lo || taken.hi > hi {
		return taken, m.fitViolation(s, m.placedCode(s, start), fmt.Sprintf("%s takes %s with its overhead and rounding, which runs out of %s",
			m.describe(s, start, start+size), m.span(taken.lo, taken.hi), m.describeHole(prev)))
	}
	if from == nil && align == 0 && m.p.Fit != AnyFit {
		if fault := m.wrongChoice(prev, taken, need); fault != "" {
			return taken, m.fitViolation(s, m.placedCode(s, start), fmt.Sprintf("%s, which needs %d, %s (%s)", m.describe(s, start, start+size), need, fault, fitNames[m.p.Fit]))
		}
	}
	if m.p.MinHole > 1 {
		taken = m.absorbRemainder(taken, lo, hi, from)
	}
	return taken, nil
}

// wrongChoice says what is wrong with taking room from the hole after prev, or "".
func (m *blockMachine) wrongChoice(prev slot, taken room, need uint64) string {
	lo, hi := m.layout.holeAfter(prev)
	surelyFits, better := sat.Add(need, m.alignPadding), slot(0)
	switch m.p.Fit {
	case FirstFit:
		if first := m.layout.first(surelyFits); first != 0 && m.layout.places[first].hi < lo {
			better = first
		}
	case BestFit:
		if hi-lo <= surelyFits {
			break
		}
		if best := m.layout.tightest(surelyFits); best != 0 && sat.Add(m.layout.gapAfter(best), m.alignPadding) < hi-lo {
			better = best
		}
	case WorstFit:
		if m.layout.widest() > sat.Add(hi-lo, sat.Add(m.alignPadding, m.size%m.p.Granule)) {
			better = m.layout.first(m.layout.widest())
		}
	}
	// A region that ends in part of a granule makes its last hole look larger than it is.
	if m.p.Fit == BestFit && better != 0 && hi == m.size && m.layout.gapAfter(better) >= hi-lo-m.size%m.p.Granule {
		better = 0
	}
	if better != 0 {
		return fmt.Sprintf("went into %s, and not into %s", m.describeHole(prev), m.describeHole(better))
	}
	if taken.lo-lo > 2*m.alignPadding && hi-taken.hi >= sat.Add(m.p.Granule, 2*m.alignPadding) {
		return fmt.Sprintf("lies at neither end of %s", m.describeHole(prev))
	}
	return ""
}

// absorbRemainder gives a block the remainder of its hole [lo, hi), if that is below MinHole.
func (m *blockMachine) absorbRemainder(taken room, lo, hi uint64, from *place) room {
	belowMinHole := func(a, b uint64) bool { return a < b && b-a < m.p.MinHole }
	if from != nil && from.hi > 0 {
		// The block's old room may have been merged with the hole before the split, or after it.
		// Where it keeps its end, there may have been no split at all.
		m.holesUnknown = belowMinHole(taken.hi, from.lo) || belowMinHole(from.hi, taken.lo) || belowMinHole(taken.hi, from.hi) && from.hi != hi ||
			(taken.hi <= from.lo && from.hi <= hi || taken.hi == from.hi) && belowMinHole(taken.hi, hi)
	}
	// A small gap in front may be padding, which is a hole, or a remainder, which is not.
	m.holesUnknown = m.holesUnknown || belowMinHole(lo, taken.lo) || m.alignPadding > 0
	if belowMinHole(taken.hi, hi) {
		taken.hi = hi
	}
	return taken
}
