package examples_test

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/smallnest/ringbuffer"

	"github.com/allocheck/allocheck/props"
)

// smallnest leaves out ReadFrom and WriteTo, which the ring has only in blocking mode.
func smallnest(r *ringbuffer.RingBuffer) props.Buffer {
	b := props.BufferOf(r)
	b.Len, b.ReadFrom, b.WriteTo = r.Length, nil, nil
	return b
}

func TestSmallnestRing(t *testing.T) {
	props.Check(t, props.ForBuffer(props.BufferPromises{Concurrent: true}, func(capacity int) (props.Buffer, error) {
		return smallnest(ringbuffer.New(capacity)), nil
	}), briefly...)
}

func openSmallnestOverwriting(capacity int) (props.Buffer, error) {
	return smallnest(ringbuffer.New(capacity).SetOverwrite(true)), nil
}

// A write that is longer than the ring drops more bytes than there are, which brings stale ones back.
// v0.2.1 has mended it, and needs Go 1.26.
func TestSmallnestOverwriteKeepsTheWrongBytes(t *testing.T) {
	mustFind(t, props.ForBuffer(props.BufferPromises{Overwrites: true}, openSmallnestOverwriting), props.RuleFull, 1)

	r := ringbuffer.New(2).SetOverwrite(true)
	_, _ = r.WriteString("abc")
	confirm(t, string(r.Bytes(nil)), "\x00a")
}

func openSmallnestPipe(capacity int) (props.Buffer, error) {
	return pipe(ringbuffer.New(capacity).Pipe()), nil
}

// Pipe is documented as compatible with io.Pipe, and as safe to Close during a Write.
func TestSmallnestCloseLeavesAWriterWaiting(t *testing.T) {
	mustBreak(t, props.ForBuffer(props.BufferPromises{Blocks: true}, openSmallnestPipe), props.RuleWakeup)

	synctest.Test(t, func(t *testing.T) {
		r, w := ringbuffer.New(1).Pipe()
		defer func() { _ = r.Close() }() // which does wake it
		returned := start(func() { _, _ = w.Write([]byte("ab")) })
		_ = w.Close()
		confirm(t, returned(), false)
	})
}

func openSmallnestBlocking(capacity int) (props.Buffer, error) {
	r := ringbuffer.New(capacity).SetBlocking(true)
	b := props.BufferOf(r)
	b.Close = func() error { r.CloseWriter(); return nil }
	return b, nil
}

// Its documents say that an error from the reader of ReadFrom fails the other side too.
var smallnestBlocks = props.BufferPromises{Blocks: true, StickyErrors: true}

// v0.2.1 has mended this too.
func TestSmallnestReadByteWakesNoWriter(t *testing.T) {
	mustBreak(t, edited(smallnestBlocks, openSmallnestBlocking, func(b *props.Buffer) { b.Close = nil }), props.RuleWakeup)

	synctest.Test(t, func(t *testing.T) {
		r := ringbuffer.New(1).SetBlocking(true)
		defer r.CloseWithError(io.ErrClosedPipe)
		returned := start(func() { _, _ = r.WriteString("ab") })
		_, _ = r.ReadByte()
		confirm(t, returned(), false)
	})
}

// By io.ByteReader, a byte that comes with an error means nothing.
func TestSmallnestReadByteLosesTheLastByte(t *testing.T) {
	target := edited(smallnestBlocks, openSmallnestBlocking, func(b *props.Buffer) { b.ReadFrom = nil })
	mustBreak(t, target, props.RuleClosed, props.Ignore(props.RuleWakeup))

	r := ringbuffer.New(1).SetBlocking(true)
	_ = r.WriteByte('a')
	r.CloseWriter()
	_, err := r.ReadByte()
	confirm(t, err, io.EOF)
}

// It fails only once the ring is empty, where Write fails at once.
func TestSmallnestReadFromGoesOnAfterClose(t *testing.T) {
	target := edited(smallnestBlocks, openSmallnestBlocking, func(b *props.Buffer) { b.ReadByte = nil })
	mustBreak(t, target, props.RuleClosed, props.Ignore(props.RuleWakeup))

	r := ringbuffer.New(4).SetBlocking(true)
	_ = r.WriteByte('a')
	r.CloseWriter()
	_, _ = r.ReadFrom(strings.NewReader("b"))
	confirm(t, r.Length(), 2)
}

func TestSmallnestBlockingWithoutReadByteAndClose(t *testing.T) {
	props.Check(t, edited(smallnestBlocks, openSmallnestBlocking, func(b *props.Buffer) { b.ReadByte, b.Close = nil, nil }), briefly...)
}
