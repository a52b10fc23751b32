package buffers

import (
	"runtime"

	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/buffers/bufferdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// Audit has nothing to check, since only a step can see the bytes.
func (*bufferMachine) Audit() *machine.Violation { return nil }

// NextTeardownStep ends the waits, reads every byte, makes sure that there is no other, and closes the buffer.
func (m *bufferMachine) NextTeardownStep() (script.Step, bool) {
	read := script.Step{Op: bufferdef.Read, Args: machine.Limits{uint64(min(max(m.model.Len()+len(m.pending), 1), mostAtOnce))}}
	if m.buffer.Read == nil {
		read.Op = bufferdef.Peek
	}
	switch {
	case m.finished || m.buffer.Read == nil: // the final checks look at its bytes
	case len(m.calls.Waiting) > 0 && m.buffer.Close != nil:
		return script.Step{Op: commondef.Close}, true
	case m.waiter(reader) != nil:
		return script.Step{Op: bufferdef.Write, Args: machine.Limits{1}}, true
	case m.model.Len() > 0 || m.waiter(writer) != nil:
		return read, true
	}
	for m.finalChecksDone < len(finalChecks) {
		s := script.Step{Op: finalChecks[m.finalChecksDone]}
		if m.finalChecksDone++; s.Op == bufferdef.Read {
			s = read
		}
		if m.allows(&s) && (s.Op != bufferdef.Read || !m.p.Blocks || m.closed) {
			return s, true
		}
	}
	m.finished = true
	m.clock.End()
	return script.Step{}, false
}

// finalChecks are the steps that teardown makes on the empty buffer, if they are allowed and need not wait.
var finalChecks = [...]script.Op{bufferdef.Read, queuedef.Len, commondef.Validate, commondef.Close, bufferdef.Read}

// TeardownSteps estimates the steps of NextTeardownStep, going by how much the last Read gave.
func (m *bufferMachine) TeardownSteps() int {
	reads := 1
	if last := &m.sides[reader].call; m.waiter(reader) == nil && last.op == bufferdef.Read && last.moved() > 0 && last.moved() < last.size {
		reads += m.model.Len() / last.moved()
	}
	return reads + len(m.calls.Waiting) + len(finalChecks)
}

// Abort closes the buffer, and gets the waiters to return if it can.
func (m *bufferMachine) Abort() {
	defer m.clock.End()
	m.clock.Run(func() {
		if !m.closed && !m.finished {
			action.Close(m.env, m.buffer.Close)
		}
		m.calls.Abort(true, func(w *scriptedCall) { m.unblock(writes(w.op)) })
	})
}

// unblock offers room to a writer, or a byte to a reader, in case Close does not wake it. The buffer is
// broken, so its errors mean nothing.
func (m *bufferMachine) unblock(isWriter bool) {
	buffer, left := m.buffer, max(len(m.pending), 1)
	switch {
	case !m.p.Blocks:
	case !isWriter:
		waiting.Offer(func() { _, _ = buffer.Write([]byte{junk}) })
	default:
		waiting.Offer(func() { // the rest of a long write takes many reads
			const mostIdleReads = 100
			for p, idle := make([]byte, left), 0; left > 0 && idle < mostIdleReads; runtime.Gosched() {
				if n, _ := buffer.Read(p[:left]); n > 0 {
					left, idle = left-n, 0
				} else {
					idle++
				}
			}
		})
	}
}
