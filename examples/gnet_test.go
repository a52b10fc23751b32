package examples_test

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/panjf2000/gnet/v2/pkg/buffer/elastic"
	"github.com/panjf2000/gnet/v2/pkg/buffer/linkedlist"
	"github.com/panjf2000/gnet/v2/pkg/buffer/ring"

	"github.com/allocheck/allocheck/props"
)

// A check stops at the first bug. So each test here leaves out the methods whose bugs come sooner.

func openGnetRing(capacity int) (props.Buffer, error) { return props.BufferOf(ring.New(capacity)), nil }

// A Read that gives nothing marks the ring as not empty. Its ends still meet, so it counts as full.
func TestGnetRingIsFilledByAnEmptyRead(t *testing.T) {
	// A smaller ring would first grow into an array from a global pool, whose stale bytes may be the right ones.
	promises := props.BufferPromises{Unbounded: true, MinCapacity: ring.MinRead}
	mustBreak(t, edited(promises, openGnetRing, func(b *props.Buffer) { b.WriteTo, b.WriteByte, b.Len = nil, nil, nil }), props.RuleContent)

	r := ring.New(512)
	_, _ = r.ReadFrom(strings.NewReader(""))
	confirm(t, r.Buffered(), 512)
}

// openGnetRingPastEmptyRead keeps ReadFrom away from an empty ring.
func openGnetRingPastEmptyRead(capacity int) (props.Buffer, error) {
	r := ring.New(capacity)
	return props.Buffer{Write: r.Write, Read: r.Read, ReadFrom: func(from io.Reader) (int64, error) {
		if r.IsEmpty() {
			return io.Copy(struct{ io.Writer }{r}, from)
		}
		return r.ReadFrom(from)
	}}, nil
}

// ReadFrom reads on into the front of the array, even if a short read has not reached its end.
func TestGnetRingIsCorruptedByAShortRead(t *testing.T) {
	f := mustFind(t, props.ForBuffer(unbounded, openGnetRingPastEmptyRead), props.RuleContent, 4)

	r := ring.New(1024)
	_, _ = r.WriteString("ab")
	_, _ = r.ReadByte()
	_, _ = r.ReadFrom(iotest.OneByteReader(strings.NewReader("cd")))
	confirm(t, string(r.Bytes()), "bc\x00")

	// A maintainer can run its code with nothing but gnet.
	mustPanic(t, f, "github.com/panjf2000/gnet/v2/pkg/buffer/ring", "func open(n int) (*ring.Buffer, error) { return ring.New(n), nil }")
}

// From 4 KiB up, WriteByte asks for an array of 1 byte, and gets one no larger than it had.
func TestGnetRingPanicsOnWriteByte(t *testing.T) {
	mustBreak(t, edited(unbounded, openGnetRing, func(b *props.Buffer) { b.ReadFrom, b.WriteTo = nil, nil }), props.RulePanic)

	r := ring.New(4096)
	_, _ = r.Write(make([]byte, 4096))
	defer func() { confirm(t, recover() != nil, true) }()
	_ = r.WriteByte('a')
}

// The ends of a full ring meet, which WriteTo takes for a sign that it has written all.
func TestGnetRingIsEmptiedByAFailedWriteTo(t *testing.T) {
	mustBreak(t, edited(unbounded, openGnetRing, func(b *props.Buffer) { b.ReadFrom, b.WriteByte, b.Len = nil, nil, nil }), props.RuleLost)

	r := ring.New(2)
	_, _ = r.WriteString("ab")
	_, _ = r.WriteTo(closedWriter())
	confirm(t, r.Buffered(), 0)
}

func openGnetList(int) (props.Buffer, error) {
	l := new(linkedlist.Buffer)
	return props.Buffer{
		Write: func(p []byte) (int, error) { l.PushBack(p); return len(p), nil },
		Peek:  func(n int) ([]byte, error) { parts, err := l.Peek(n); return slices.Concat(parts...), err },
		Read:  l.Read, ReadFrom: l.ReadFrom, WriteTo: l.WriteTo, Discard: l.Discard, Reset: l.Reset,
	}, nil
}

func TestGnetListDropsBytesThatComeWithEOF(t *testing.T) {
	mustBreak(t, edited(unbounded, openGnetList, func(b *props.Buffer) { b.WriteTo = nil }), props.RuleContent)

	var l linkedlist.Buffer
	n, _ := l.ReadFrom(iotest.DataErrReader(strings.NewReader("a")))
	confirm(t, [2]int{int(n), l.Buffered()}, [2]int{1, 0})
}

func TestGnetListDropsWhatAWriterRefuses(t *testing.T) {
	mustBreak(t, edited(unbounded, openGnetList, func(b *props.Buffer) { b.ReadFrom = nil }), props.RuleLost)

	var l linkedlist.Buffer
	l.PushBack([]byte("a"))
	_, _ = l.WriteTo(closedWriter())
	confirm(t, l.Buffered(), 0)
}

// openGnetElastic leaves out ReadFrom, which has the bugs of the ring and the list that it is made of.
func openGnetElastic(capacity int) (props.Buffer, error) {
	e, err := elastic.New(capacity)
	return props.Buffer{
		Peek:  func(n int) ([]byte, error) { parts, err := e.Peek(n); return slices.Concat(parts...), err },
		Write: e.Write, Read: e.Read, WriteTo: e.WriteTo, Discard: e.Discard,
	}, err
}

// Peek compares n with the bytes in the list alone, and forgets those in the ring.
func TestGnetElasticRefusesToPeek(t *testing.T) {
	mustBreak(t, edited(unbounded, openGnetElastic, func(b *props.Buffer) { b.WriteTo = nil }), props.RuleLost)

	e, _ := elastic.New(8)
	_, _ = e.Write([]byte("ab"))
	_, err := e.Peek(1)
	confirm(t, err, io.ErrShortBuffer)
}

// Once the ring is empty, its error keeps WriteTo from the list.
func TestGnetElasticRefusesToWriteItsList(t *testing.T) {
	promises := props.BufferPromises{Unbounded: true, StickyErrors: true} // so that no writer fails
	mustBreak(t, edited(promises, openGnetElastic, func(b *props.Buffer) { b.Peek = nil }), props.RuleLost)

	e, _ := elastic.New(1)
	_, _ = e.Write([]byte("a"))
	_, _ = e.Write([]byte("b"))
	_, _ = e.Discard(1)
	_, err := e.WriteTo(new(bytes.Buffer))
	confirm(t, err, ring.ErrIsEmpty)
}

func closedWriter() io.Writer {
	r, w := io.Pipe()
	_ = r.Close()
	return w
}
