package buffers

import (
	"context"
	"math"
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
	"github.com/allocheck/allocheck/model"
)

// A bufferMachine is one instance of a buffer beside its model.
type bufferMachine struct {
	target   *Target
	p        *Promises
	env      *machine.Env
	clock    waiting.Clock
	capacity int // what the instance was opened with
	holds    int // how many bytes fit
	buffer   Buffer

	model   model.Buffer
	pending []byte // of the write that is under way, or that Close cut short, those that no reader has had
	offered int    // the position in the sequence of the next write
	written int    // bytes that the buffer has accepted

	calls      waiting.Calls[*scriptedCall]
	sides      [2]side
	spans      []span // for the picture
	recent     [2]int // the last sizes
	readsInRow int

	closed            bool
	unknown           bool // it was emptied beside a waiting write, so nobody can say which of those bytes it holds
	callsSinceDrained int  // calls made since it was both closed and empty
	finalChecksDone   int  // how many of finalChecks NextTeardownStep has been through
	finished          bool
}

// A side is the writer or the reader. Each makes one call at a time.
type side struct {
	call    scriptedCall
	scratch scratch
}

const (
	reader = iota
	writer
)

// A scriptedCall is a call that a scripted step makes.
type scriptedCall struct {
	call
	waiting.Waiter
	afterClose bool // it began on a closed buffer
	mayDecline bool // it is WriteByte or ReadByte, and may have had to wait, which it need not do
}

func (c *scriptedCall) title() string { return waiting.Title(c) }

// open gives the machine a fresh instance and an empty model.
func (m *bufferMachine) open() (err error) {
	m.calls.Open(&m.clock, m)
	m.empty()
	if m.buffer, err = m.target.open(m.capacity); err != nil {
		err = waiting.OpenError(m.capacity, err)
	} else {
		err = waiting.Reject(m.buffer.check(m.p), m.buffer.Close)
	}
	if m.env.WantsCode() {
		m.env.NoteCode(m.target.open, m.buffer)
	}
	m.closed, m.finished = false, err != nil
	return err
}

// empty empties the model. Where a write waits for room, the model has no limit: a WriteTo that is under
// way has made room that the model learns of only later.
func (m *bufferMachine) empty() {
	m.model, m.pending = model.Buffer{Capacity: m.p.mostThatFits(m.holds), Overwrites: m.p.Overwrites, AllOrNothing: m.p.AllOrNothing, ReusesMemory: true}, nil
	if m.p.Blocks && !m.p.Overwrites {
		m.model.Capacity = math.MaxInt
	}
	m.drawBytes()
}

// waiter returns the call that is waiting on a side, or nil.
func (m *bufferMachine) waiter(side int) *scriptedCall {
	if c := &m.sides[side].call; slices.Contains(m.calls.Waiting, c) {
		return c
	}
	return nil
}

// Apply makes one step.
func (m *bufferMachine) Apply(s *script.Step) (machine.Outcome, *machine.Violation) {
	if s.Op == commondef.Collect && !m.finished {
		return collector.Collect(m.env), nil
	}
	if !m.allows(s) {
		return machine.Skipped, nil
	}
	return m.clock.Apply(s)
}

// step makes a step that allows has let through.
func (m *bufferMachine) step(s script.Step) (machine.Outcome, *machine.Violation) {
	var v *machine.Violation
	switch s.Op {
	case queuedef.Len:
		v = m.checkLen(m.model.Len())
	case blockdef.Reset:
		m.calls.Draw("Reset")
		m.buffer.Reset()
		return machine.Done, m.settleAfter(true)
	case commondef.Validate:
		v = action.Validate(m.env, m.buffer.Validate)
	case commondef.Action:
		a := action.For(m.buffer.Extra, &s)
		if v = action.Run(a, s.Args[0]); v == nil {
			return machine.Done, m.settleAfter(a.Resets)
		}
	case commondef.Close:
		v = m.close()
	case commondef.Race, queuedef.Burst, queuedef.CloseRace:
		return machine.Done, m.runConcurrent(s)
	default:
		return m.move(s)
	}
	return machine.Done, m.calls.ShowHistory(v)
}

// settleAfter follows a call that may have emptied the buffer.
func (m *bufferMachine) settleAfter(emptied bool) *machine.Violation {
	if emptied {
		m.unknown = len(m.calls.Waiting) > 0
		m.empty()
	}
	return m.calls.Settle()
}

func (m *bufferMachine) checkLen(want int) *machine.Violation {
	if m.buffer.Len == nil {
		return nil
	}
	if n := m.buffer.Len(); n != want {
		v := queuedef.RuleLen.Broke("Len is %d, and the buffer holds %s", n, bytesOf(want))
		if n >= m.capacity && n > want {
			v.Advice = "The field Len counts the bytes that are there to be read. If the method Len gives the size of the array, put another in its place."
		}
		return m.env.UnlessIgnored(v.ShownBy("length != %d", want))
	}
	return nil
}

// close calls Close. Without Blocks that ends the run.
func (m *bufferMachine) close() *machine.Violation {
	m.closed, m.finished = true, !m.p.Blocks
	m.calls.Draw("Close")
	if v := action.Close(m.env, m.buffer.Close); v != nil {
		return v
	}
	return m.calls.Settle()
}

// move makes a call that moves or shows bytes.
func (m *bufferMachine) move(s script.Step) (machine.Outcome, *machine.Violation) {
	own := &m.sides[reader]
	if m.readsInRow++; writes(s.Op) {
		own, m.readsInRow = &m.sides[writer], 0
		if m.closed {
			m.pending = slices.Clone(m.pending) // its memory is about to be used again
		}
	}
	if m.closed && m.model.Len() == 0 {
		m.callsSinceDrained++
	}
	c := &own.call
	*c = scriptedCall{call: own.scratch.newCall(s.Op, m.p.arguments(s.Op, s.Args), m.offered), afterClose: m.closed}
	c.Name, m.offered, m.recent = s.Name, (m.offered+len(c.data))%period, [2]int{c.size, m.recent[0]}
	if s.Op == bufferdef.WriteTo {
		m.env.AddWork(uint64(min(c.size, m.model.Len())))
	} else if s.Op != bufferdef.Discard {
		m.env.AddWork(uint64(c.size))
	}
	if writes(s.Op) && !m.closed {
		m.pending = c.data
	}
	if m.p.Blocks && s.Op != bufferdef.Peek && s.Op != bufferdef.Discard {
		c.mayDecline = s.Op == bufferdef.ReadByte && m.model.Len() == 0 || s.Op == bufferdef.WriteByte && m.model.Len() >= m.holds && !m.p.Overwrites
		buffer := m.buffer
		m.calls.Start(c, !m.mayReturn(c), func(context.Context) { buffer.perform(&c.call, &own.scratch) })
	} else {
		m.calls.Begin(c)
		m.buffer.perform(&c.call, &own.scratch)
		m.calls.End(c)
	}
	if v := m.calls.Settle(); v != nil || !c.Parked && c.moved() > 0 && (c.moved() == c.size || !writes(s.Op)) {
		return machine.Done, v
	}
	return machine.Refused, nil
}
