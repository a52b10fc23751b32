package examples_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/allocheck/allocheck/props"
)

var unbounded = props.BufferPromises{Unbounded: true}

// briefly is seeded for buffers and semaphores, whose steps copy kilobytes or park goroutines.
var briefly = []props.Option{props.Seed(1), props.MaxOps(10_000)}

// pipe describes the two ends of a pipe.
func pipe(r io.Reader, w io.WriteCloser) props.Buffer {
	return props.Buffer{Read: r.Read, Write: w.Write, Close: w.Close}
}

func TestBytesBuffer(t *testing.T) {
	props.Check(t, props.ForBuffer(unbounded, func(capacity int) (props.Buffer, error) {
		return props.BufferOf(bytes.NewBuffer(make([]byte, 0, capacity))), nil
	}), briefly...)
}

func TestIOPipe(t *testing.T) {
	promises := props.BufferPromises{Blocks: true, Holds: func(int) int { return 0 }}
	props.Check(t, props.ForBuffer(promises, func(int) (props.Buffer, error) { return pipe(io.Pipe()), nil }), briefly...)
}
