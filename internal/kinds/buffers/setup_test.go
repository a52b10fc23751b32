package buffers_test

import (
	"cmp"
	"errors"
	"io"
	"sync"

	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/kinds/buffers"
	"github.com/allocheck/allocheck/model"
	"github.com/allocheck/allocheck/props"
)

var errFull = errors.New("full")

// describe returns the target of a buffer that never fails to open. None has a timer or a goroutine.
func describe(p props.BufferPromises, open func(capacity int) props.Buffer) props.Target {
	target := props.ForBuffer(p, func(capacity int) (props.Buffer, error) { return open(capacity), nil })
	handle.Target(target).Unwrap().(*buffers.Target).Passive = true
	return target
}

// modelled is the model itself, with an error wherever the rules allow one.
func modelled(m *model.Buffer) props.Buffer {
	atEnd := func(n int) (int, error) {
		if m.Len() == 0 {
			return n, io.EOF
		}
		return n, nil
	}
	return props.Buffer{
		Write: func(p []byte) (int, error) {
			if n := m.Put(p); n < len(p) || n == 0 || m.Len() == m.Capacity {
				return n, errFull
			}
			return len(p), nil
		},
		Read: func(p []byte) (int, error) {
			clear(p)
			return atEnd(m.Discard(copy(p, m.Peek(len(p)/2+1))))
		},
		Peek: func(n int) ([]byte, error) {
			if n > m.Len() {
				return nil, io.EOF
			}
			return m.Peek(n), nil
		},
		Discard: func(n int) (int, error) {
			if n > m.Len() {
				return 0, io.EOF
			}
			return atEnd(m.Discard(n))
		},
		ReadFrom: func(r io.Reader) (total int64, _ error) {
			for m.Len() < m.Capacity {
				p := make([]byte, min(m.Capacity-m.Len(), 512))
				n, err := r.Read(p)
				if total += int64(m.Put(p[:n])); errors.Is(err, io.EOF) {
					break
				} else if err != nil {
					return total, err
				}
			}
			return total, nil
		},
		WriteTo: func(w io.Writer) (int64, error) {
			n, err := w.Write(m.Peek(m.Len()))
			_, end := atEnd(m.Discard(n))
			return int64(n), cmp.Or(err, end)
		},
		Len: m.Len,
	}
}

func bounded(capacity int) props.Buffer { return modelled(&model.Buffer{Capacity: capacity}) }

// locked lets Write and Read overlap.
func locked(b props.Buffer) props.Buffer {
	var mu sync.Mutex
	guard := func(f func([]byte) (int, error)) func([]byte) (int, error) {
		return func(p []byte) (int, error) {
			mu.Lock()
			defer mu.Unlock()
			return f(p)
		}
	}
	return props.Buffer{Write: guard(b.Write), Read: guard(b.Read), Len: b.Len}
}

// blocking is the model under a condition variable. Its WriteByte and ReadByte do not wait.
func blocking(m model.Buffer) props.Buffer {
	changed, closed := sync.NewCond(new(sync.Mutex)), false
	// until calls done with the lock held, again after every change, until it reports true.
	until := func(done func() bool) {
		changed.L.Lock()
		defer changed.L.Unlock()
		defer changed.Broadcast()
		for !done() {
			changed.Wait()
		}
	}
	write := func(p []byte, waits bool) (n int, err error) {
		until(func() bool {
			if !closed {
				n += m.Put(p[n:])
				changed.Broadcast()
			}
			return n == len(p) || closed || !waits
		})
		if n < len(p) {
			return n, io.ErrClosedPipe
		}
		return n, nil
	}
	read := func(p []byte, waits bool) (n int, err error) {
		until(func() bool {
			if n = m.Discard(copy(p, m.Peek(len(p)))); m.Len() == 0 && (closed || !waits && n == 0) {
				err = io.EOF
			}
			return n > 0 || err != nil
		})
		return n, err
	}
	return props.Buffer{
		Write:     func(p []byte) (int, error) { return write(p, true) },
		Read:      func(p []byte) (int, error) { return read(p, true) },
		WriteByte: func(c byte) error { _, err := write([]byte{c}, false); return err },
		ReadByte: func() (byte, error) {
			var p [1]byte
			if n, err := read(p[:], false); n == 0 {
				return 0, err
			}
			return p[0], nil
		},
		Close: func() error { until(func() bool { closed = true; return true }); return nil },
	}
}

func ioPipe(int) props.Buffer {
	r, w := io.Pipe()
	return props.Buffer{
		Write: w.Write, Read: r.Read, Close: w.Close,
		ReadFrom: func(from io.Reader) (int64, error) { return io.CopyBuffer(w, from, make([]byte, 64)) },
	}
}

var (
	blocks    = props.BufferPromises{Blocks: true}
	handsOver = props.BufferPromises{Blocks: true, Holds: func(int) int { return 0 }}
)
