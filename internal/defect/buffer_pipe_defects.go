package defect

import (
	"io"

	"github.com/allocheck/allocheck/props"
)

// pipeWith returns the pipe with the method that D replaces.
func pipeWith[D interface {
	~struct{ *pipe }
	pipeMethods
}]() described {
	return describeBuffer(props.BufferPromises{Blocks: true}, func(capacity int) (props.Buffer, error) {
		p := &pipe{ring: &byteRing{bytes: make([]byte, capacity)}}
		p.self, p.ring.self, p.hasRoom.L, p.hasBytes.L = D{p}, p.ring, &p.mu, &p.mu
		return props.BufferOf(p), nil
	})
}

type soundPipe struct{ *pipe }

// Pipe is the name of a base whose calls wait.
const Pipe = "pipe"

func init() {
	register(pipeWith[soundPipe]().base(Pipe),
		pipeWith[closeForgetsWriter]().defect("pipe-close-loses-wakeup", 2, "Close wakes the reader and not the writer", props.RuleWakeup),
		pipeWith[discardWakesNobody]().defect("pipe-discard-silent", 3, "Discard makes room and wakes nobody", props.RuleWakeup),
		pipeWith[resetWakesNobody]().defect("pipe-reset-silent", 3, "Reset makes room and wakes nobody", props.RuleWakeup),
		pipeWith[signalsWhenHalfFull]().defect("pipe-signals-late", 2, "the reader is woken only once the ring is half full", props.RuleWakeup),
		pipeWith[closedBeforeBytes]().defect("pipe-close-drops", 3, "Read looks at the closed flag before the bytes", props.RuleClosed),
		pipeWith[writesAfterClose]().defect("pipe-writes-after-close", 2, "Write looks at the closed flag only when it has to wait", props.RuleClosed),
		pipeWith[unlocksBeforeWaiting]().racy("pipe-sleeps-after-unlock", "the reader lets go of the lock between its check and its wait", props.RuleWakeup),
		pipeWith[closesUnlocked]().defect("pipe-close-signals-unlocked", 2, "Close sets the flag and signals without the lock", props.RuleWakeup).narrow(),
	)
}

type closeForgetsWriter struct{ *pipe }

func (p closeForgetsWriter) wakeBoth() { p.hasBytes.Signal() }

type discardWakesNobody struct{ *pipe }

func (p discardWakesNobody) discard(n int) (int, error) { return p.ring.Discard(n) }

type resetWakesNobody struct{ *pipe }

func (p resetWakesNobody) reset() { p.ring.Reset() }

type signalsWhenHalfFull struct{ *pipe }

func (p signalsWhenHalfFull) stored() {
	if 2*p.ring.size >= len(p.ring.bytes) {
		p.pipe.stored()
	}
}

type closedBeforeBytes struct{ *pipe }

func (p closedBeforeBytes) read(b []byte) (int, error) {
	if p.closed {
		return 0, io.EOF
	}
	return p.pipe.read(b)
}

type writesAfterClose struct{ *pipe }

func (p writesAfterClose) write(b []byte) (int, error) {
	if len(b) > p.ring.room() {
		return p.pipe.write(b)
	}
	defer p.stored()
	return p.ring.store(b), nil
}

type unlocksBeforeWaiting struct{ *pipe }

func (p unlocksBeforeWaiting) awaitBytes() {
	for p.ring.size == 0 && !p.closed {
		p.mu.Unlock()
		p.mu.Lock()
		p.hasBytes.Wait()
	}
}

type closesUnlocked struct{ *pipe }

// A Cond may be signalled without its lock, but what the waiter looks at may not change without it.
func (p closesUnlocked) shut() {
	p.closed = true
	p.wakeBoth()
}
