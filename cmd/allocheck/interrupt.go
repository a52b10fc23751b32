package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"
)

// Ctrl-C ends a command's context, and the command returns when it has printed and saved what it has.
// But no context ends a call to the system, such as a read from a terminal or the opening of a FIFO. So
// whatever may wait for another process goes through interruptible.

var errInterrupted = errors.New("interrupted")

// untilSignal returns a context that ends at Ctrl-C or SIGTERM. A second one ends the process at once.
func untilSignal() context.Context {
	signalled, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	ctx, cancel := context.WithCancelCause(context.Background())
	context.AfterFunc(signalled, func() {
		stop()
		cancel(errInterrupted)
	})
	return ctx
}

// interruptible returns what f does. Once ctx has ended it waits only for grace, and then leaves f to end with
// the process. So f must only read, or write to a pipe or a device: nothing that it could leave half changed.
func interruptible[T any](ctx context.Context, grace time.Duration, f func() (T, error)) (T, error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = f()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return value, err
	case <-time.After(grace):
		return *new(T), context.Cause(ctx)
	}
}

// writeGrace is how long, after Ctrl-C, a write waits for a reader to take the results.
const writeGrace = time.Second

// A stream is a pipe or a terminal, whose reader cannot keep an interrupted command from ending.
type stream struct {
	ctx  context.Context
	file *os.File

	mu  sync.Mutex // guards err
	err error      // of the write that failed or was given up, after which there is no other
}

// newStream wraps w, unless a write to it cannot wait.
func newStream(ctx context.Context, w io.Writer) io.Writer {
	if file, ok := w.(*os.File); ok && mayWait(statOpen(file)) {
		return &stream{ctx: ctx, file: file}
	}
	return w
}

func mayWait(info os.FileInfo) bool { return info != nil && !info.Mode().IsRegular() }

func (s *stream) Write(p []byte) (n int, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		p := slices.Clone(p) // a write that is given up outlives this call
		n, s.err = interruptible(s.ctx, writeGrace, func() (int, error) { return s.file.Write(p) })
	}
	return n, s.err
}

func (s *stream) Stat() (os.FileInfo, error) { return s.file.Stat() }
