package buffers

import (
	"slices"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/buffers/bufferdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A group is a round whose lanes make the steps of a script: one writes, one reads, and any may close. It
// starts from the bytes that earlier steps have left, and is drained and judged like any other.

// mostBytesInHistory is the most that porcupine is given, since each byte is a call to it.
const mostBytesInHistory = 64

func reads(op script.Op) bool { return !writes(op) && op != commondef.Close }

func sizeOf(s *script.Step) int {
	if s.Op.NumArgs() == 0 {
		return 1
	}
	return int(min(s.Args[0], mostPreloaded+1))
}

func bytesOffered(group machine.Group) (n int) {
	for i := range group {
		if writes(group[i].Op) {
			n += sizeOf(&group[i])
		}
	}
	return n
}

// Admits reports whether a step may join a group. It takes the calls that any round would make.
func (m *bufferMachine) Admits(group machine.Group, s *script.Step) bool {
	p, size := m.p, sizeOf(s)
	switch {
	case !p.Concurrent || m.closed || m.finished || m.unknown || len(m.calls.Waiting) > 0:
		return false
	case s.Op == commondef.Close:
		return p.Blocks && m.buffer.Close != nil && !group.Has(s.Op, 0)
	case !m.has(s.Op) || size < 1 || size > mostPreloaded || s.Args[1] != 0 || s.Args[2] != 0:
		return false
	case !writes(s.Op):
		plain := s.Op == bufferdef.Read || s.Op == bufferdef.ReadByte
		return group.Goroutines(s, reads) == 1 && (plain || !p.Blocks && !p.Overwrites)
	case s.Op == bufferdef.ReadFrom && (p.Overwrites || m.holds == 0),
		p.Blocks && p.AllOrNothing && size > m.holds,
		p.Blocks && p.Overwrites && m.model.Len()+bytesOffered(group)+size > m.holds:
		return false
	}
	return group.Goroutines(s, writes) == 1
}

type groupRound struct {
	round
	closeReturned bool
}

// Overlap makes a group.
func (m *bufferMachine) Overlap(group machine.Group) *machine.Violation {
	g, rand := new(groupRound), rng.New(0, 0)
	g.m, g.buffer, g.Clock, g.Spell, g.Record = m, m.buffer, &m.clock, (*raceCall).spell, true
	g.before, g.preload, g.piece = slices.Clone(m.model.Peek(m.model.Len())), m.model.Len(), bytesOffered(group)+1
	g.from, g.beforeClose = (m.offered+period-g.preload%period)%period, int64(g.preload)
	g.written.Store(g.beforeClose)
	g.drops = m.p.Overwrites && !m.p.Blocks
	for range group.Highest() + 1 {
		g.AddLane(&rand, 2)
	}
	g.alone = g.Lanes()[0]
	v := g.RunGroup(group, g)
	g.short = !g.closeCalled.Load() && int(g.written.Load()+g.read.Load())-g.preload <= mostBytesInHistory
	if v = g.judge(v); v != nil {
		return v.UnderUnlessAdvised("Concurrent")
	}
	m.offered = (m.offered + g.piece) % period
	m.empty()
	return nil
}

// Make makes a step in a lane.
func (g *groupRound) Make(l *waiting.Lane[raceCall], s *script.Step) {
	if s.Op == commondef.Close {
		g.close(l)
		g.closeReturned = true
		return
	}
	wasClosed := g.closeReturned
	switch moved, left := g.do(l, s.Op, sizeOf(s)), int(g.beforeClose-g.read.Load()); {
	case writes(s.Op) && wasClosed && moved > 0:
		l.Fail(queuedef.RuleClosed.Broke("%s took %s after Close", fields[s.Op], bytesOf(moved)).Under("Blocks"))
	case writes(s.Op) && moved < sizeOf(s) && g.closeCalled.Load():
		g.Stop.Store(true) // it may have delivered more than it counts
	case s.Op == bufferdef.Read && moved == 0 && g.closeCalled.Load() && left > 0 && !l.Delayed:
		l.Fail(queuedef.RuleClosed.Broke("Read failed because of Close, and left %s written before Close began", bytesOf(left)).Under("Blocks"))
	}
}

// MayWait reports whether a call moves bytes of a buffer that blocks.
func (g *groupRound) MayWait(c *raceCall) bool { return g.m.p.Blocks && c.op != commondef.Close }

// Overdue returns the violation of a call that has no reason to wait, or nil.
func (g *groupRound) Overdue(calls []event) *machine.Violation {
	e, written, read := &calls[0], int(g.written.Load()), int(g.read.Load())
	needs := e.Call.size
	if e.Call.op == bufferdef.ReadFrom {
		needs++ // to see its reader end
	}
	switch {
	case g.closeReturned:
		return queuedef.RuleWakeup.Broke("%s still waits after Close", g.Title(e)).Under("Blocks")
	case len(calls) > 1:
		return queuedef.RuleWakeup.Broke("%s and %s wait for each other", g.Title(e), g.Title(&calls[1]))
	case writes(e.Call.op) && written+needs-read <= g.m.holds, reads(e.Call.op) && written > read:
		return queuedef.RuleWakeup.Broke("%s still waits, after writes of %s and reads of %d", g.Title(e), bytesOf(written), read)
	}
	return nil
}

// Release gives a reader a byte, or a writer room.
func (g *groupRound) Release(c *raceCall) {
	op, size := bufferdef.Write, 1
	if writes(c.op) {
		op, size = bufferdef.Read, c.size
	}
	g.alone.Start(func() { g.do(g.alone, op, size) })
}
