package buffers

import (
	"math"

	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/buffers/bufferdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/script"
)

// The limits of scripted steps.
const (
	mostAtOnce = 16 << 20 // bytes in one call
	mostHeld   = 64 << 20
	// A buffer that is closed and empty has little more to show.
	mostCallsWhenDrained = 8
)

// has reports whether the buffer has a step that moves or shows bytes. A WriteTo that waits ends only with
// Close, and under Overwrites nobody could say what it should get.
func (m *bufferMachine) has(op script.Op) bool {
	return m.buffer.has(op) && (op != bufferdef.WriteTo || !m.p.Blocks || m.buffer.Close != nil && !m.p.Overwrites)
}

// sizes returns the least and the most that such a step may be given now. The most may be the lower.
func (m *bufferMachine) sizes(op script.Op) (least, most int) {
	looksAhead := op == bufferdef.Peek || op == bufferdef.Discard
	if most = mostAtOnce; looksAhead || m.p.Blocks && (op == bufferdef.Write || op == bufferdef.Read) {
		least = 1
	}
	switch {
	case looksAhead && m.p.Blocks:
		most = m.model.Len() // so that it need not wait
	case op == bufferdef.Discard:
		most = math.MaxInt
	case !writes(op):
	case m.p.Blocks && m.p.AllOrNothing, m.p.Overwrites && m.waiter(reader) != nil:
		most = min(most, m.holds) // or it would never fit, or race with the reader to drop a byte
	case m.model.Capacity > mostHeld || m.p.Blocks:
		most = min(most, mostHeld-m.model.Len())
	}
	return least, most
}

// allows reports whether the buffer has a step, and its promises admit it now. It calls nothing.
func (m *bufferMachine) allows(s *script.Step) bool {
	b, idle := &m.buffer, len(m.calls.Waiting) == 0 && !m.closed
	switch {
	case m.finished, m.unknown && s.Op != commondef.Close:
		return false
	case m.has(s.Op):
		side := reader
		if writes(s.Op) {
			side = writer
		}
		least, most := m.sizes(s.Op)
		return m.waiter(side) == nil && m.callsSinceDrained < mostCallsWhenDrained && habit(s.Args[2])&^m.p.habits() == 0 &&
			(s.Op.NumArgs() == 0 && most > 0 || s.Op.NumArgs() > 0 && s.Args[0] >= uint64(least) && s.Args[0] <= uint64(max(most, 0))) &&
			(!m.closed || s.Op != bufferdef.Peek && s.Op != bufferdef.Discard)
	}
	switch s.Op {
	case queuedef.Len:
		return b.Len != nil && idle
	case blockdef.Reset:
		return b.Reset != nil && m.mayEmpty()
	case commondef.Action:
		a := action.For(b.Extra, s)
		return a != nil && (a.Resets && m.mayEmpty() || !a.Resets && !m.closed && m.calls.Quiescent())
	case commondef.Validate:
		return b.Validate != nil && !m.closed && m.calls.Quiescent()
	case commondef.Close:
		return b.Close != nil && !m.closed
	case commondef.Race, queuedef.Burst:
		return m.p.Concurrent && idle && waiting.RaceFits(s)
	case queuedef.CloseRace:
		return m.p.Blocks && b.Close != nil && idle && waiting.RaceFits(s)
	}
	return false
}

// mayEmpty reports whether the buffer may be emptied now. A write that waits must then return, having
// finished or failed, so all of it must fit. Nothing says what becomes of a read that waits.
func (m *bufferMachine) mayEmpty() bool {
	return !m.closed && (len(m.calls.Waiting) == 0 || m.waiter(reader) == nil && len(m.pending) < m.holds && m.calls.Quiescent())
}
