package defect

import (
	"io"
	"sync"
)

// A pipe is a byteRing under a mutex, whose writer waits for room and whose reader for a byte.
type pipe struct {
	self pipeMethods

	mu                sync.Mutex // guards the rest; every method of pipeMethods but shut is called with it held
	ring              *byteRing
	closed            bool
	hasRoom, hasBytes sync.Cond
}

// pipeMethods are those that a defect can replace.
type pipeMethods interface {
	write(p []byte) (int, error)
	read(p []byte) (int, error)
	discard(n int) (int, error)
	reset()
	awaitBytes()
	stored()
	wakeBoth()
	shut()
}

func (p *pipe) write(b []byte) (n int, _ error) {
	for !p.closed {
		if n += p.ring.store(b[n:]); n == len(b) {
			p.self.stored()
			return n, nil
		}
		p.hasBytes.Signal()
		p.hasRoom.Wait()
	}
	return n, io.ErrClosedPipe
}

// stored follows the last byte of a write.
func (p *pipe) stored() { p.hasBytes.Signal() }

func (p *pipe) awaitBytes() {
	for p.ring.size == 0 && !p.closed {
		p.hasBytes.Wait()
	}
}

func (p *pipe) read(b []byte) (int, error) {
	p.self.awaitBytes()
	p.hasRoom.Signal()
	return p.ring.Read(b)
}

func (p *pipe) discard(n int) (int, error) {
	p.hasRoom.Signal()
	return p.ring.Discard(n)
}

func (p *pipe) reset() {
	p.ring.Reset()
	p.hasRoom.Signal()
}

// writeTo keeps the lock while it writes, so that what the writer does not take stays.
func (p *pipe) writeTo(to io.Writer) (total int64, err error) {
	for p.self.awaitBytes(); p.ring.size > 0; p.self.awaitBytes() {
		var n int64
		n, err = p.ring.WriteTo(to)
		p.hasRoom.Signal()
		if total += n; err != nil {
			break
		}
	}
	return total, err
}

func (p *pipe) wakeBoth() {
	p.hasRoom.Signal()
	p.hasBytes.Signal()
}

// lock takes the mutex, and returns the call that lets it go.
func (p *pipe) lock() func() {
	p.mu.Lock()
	return p.mu.Unlock
}

func (p *pipe) Write(b []byte) (int, error) { defer p.lock()(); return p.self.write(b) }
func (p *pipe) Read(b []byte) (int, error)  { defer p.lock()(); return p.self.read(b) }
func (p *pipe) Discard(n int) (int, error)  { defer p.lock()(); return p.self.discard(n) }
func (p *pipe) Peek(n int) ([]byte, error)  { defer p.lock()(); return p.ring.Peek(n) }
func (p *pipe) Reset()                      { defer p.lock()(); p.self.reset() }
func (p *pipe) Len() int                    { defer p.lock()(); return p.ring.Len() }

func (p *pipe) WriteTo(to io.Writer) (int64, error) { defer p.lock()(); return p.writeTo(to) }

// ReadFrom hides the method from io.Copy, which would call it again.
func (p *pipe) ReadFrom(from io.Reader) (int64, error) {
	return io.CopyBuffer(struct{ io.Writer }{p}, struct{ io.Reader }{from}, make([]byte, 512))
}

func (p *pipe) Close() error {
	p.self.shut()
	return nil
}

func (p *pipe) shut() {
	defer p.lock()()
	p.closed = true
	p.self.wakeBoth()
}
