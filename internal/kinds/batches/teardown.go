package batches

import (
	"cmp"
	"context"

	"github.com/allocheck/allocheck/internal/kinds/batches/batchdef"
	"github.com/allocheck/allocheck/internal/kinds/device"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// Audit waits for the consumers' kernels, and checks what they read.
func (m *batchMachine) Audit() *machine.Violation {
	if m.finished {
		return nil
	}
	if m.mock != nil {
		m.mock.Drain()
	}
	var v *machine.Violation
	for stream := range numStreams {
		v = cmp.Or(v, m.verify(stream))
	}
	return m.nearestToCause(v)
}

// NextTeardownStep ends the leases, checks each batch that is left, and frees the queue.
func (m *batchMachine) NextTeardownStep() (script.Step, bool) {
	switch {
	case m.finished:
		return script.Step{}, false
	case len(m.leases) > 0:
		return script.Step{Op: batchdef.EndLease, Name: m.leases[0].name}, true
	case m.model.Len() > 0 && !m.lost():
		return script.Step{Op: batchdef.Take}, true
	}
	return script.Step{Op: batchdef.FreeQueue}, true
}

// TeardownSteps estimates the steps of NextTeardownStep.
func (m *batchMachine) TeardownSteps() int { return len(m.leases) + 2*m.model.Len() + 1 }

// Abort frees what it can, which matters on a real device.
func (m *batchMachine) Abort() {
	if m.finished || m.mock != nil {
		return
	}
	for _, l := range m.leases {
		_ = l.Done(nil)
	}
	_ = m.queue.Free()
	m.releaseOwn()
	_ = m.device.Close()
}

// free ends the queue, with whatever is in it and whatever kernels still read it, and then the device.
func (m *batchMachine) free() *machine.Violation {
	for again := true; again; again = again && !m.lost() {
		var v *machine.Violation
		if again, v = m.judgeError("Free", m.queue.Free(), false); v != nil {
			return v
		}
		m.fired = m.injected()
	}
	for _, b := range m.model.Items() {
		m.hosts.expectReleased(b, "Free")
	}
	if v := m.Audit(); v != nil {
		return v
	}
	m.releaseOwn()
	return device.Close(m.env, m.device)
}

// releaseOwn gives back the machine's own streams and memory, and leaves it finished.
func (m *batchMachine) releaseOwn() {
	if m.finished = true; m.mock != nil {
		m.mock.Disarm()
	}
	// Errors say nothing new: the device is lost, or the thing was never made.
	_ = m.device.Synchronize(context.Background())
	for _, s := range m.consumers.streams {
		if s != nil {
			_ = s.Close()
		}
	}
	_ = m.device.Free(m.consumers.onDevice)
	_ = m.device.FreePinned(m.consumers.onHost)
	_ = m.device.FreePinned(m.hosts.memory)
}
