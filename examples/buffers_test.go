package examples_test

import (
	"errors"
	"io"
	"testing"

	"github.com/armon/circbuf"
	"github.com/cloudwego/netpoll"
	"github.com/djherbis/buffer"
	pool "github.com/libp2p/go-buffer-pool"

	"github.com/allocheck/allocheck/props"
)

func TestLibp2pBuffer(t *testing.T) {
	props.Check(t, props.ForBuffer(unbounded, func(int) (props.Buffer, error) { return props.BufferOf(new(pool.Buffer)), nil }), briefly...)
}

func TestNetpollLinkBuffer(t *testing.T) {
	props.Check(t, props.ForBuffer(unbounded, func(capacity int) (props.Buffer, error) {
		l := netpoll.NewLinkBuffer(capacity)
		b := props.BufferOf(netpoll.NewIOReadWriter(l))
		b.ReadByte, b.Peek, b.Len, b.Close = l.ReadByte, l.Peek, l.Len, l.Close
		b.WriteByte = func(c byte) error { return errors.Join(l.WriteByte(c), l.Flush()) }
		return b, nil
	}), briefly...)
}

// It keeps the tail of a log, and has no Read.
func TestCircbuf(t *testing.T) {
	props.Check(t, props.ForBuffer(props.BufferPromises{Overwrites: true, PeekOnly: true}, func(capacity int) (props.Buffer, error) {
		c, err := circbuf.NewBuffer(int64(capacity))
		peek := func(n int) ([]byte, error) { p := c.Bytes(); return p[:min(n, len(p))], nil }
		return props.Buffer{Write: c.Write, Peek: peek, Reset: c.Reset}, err
	}), briefly...)
}

func TestDjherbisRingOfTwoParts(t *testing.T) {
	props.Check(t, props.ForBuffer(props.BufferPromises{MinCapacity: 2, Overwrites: true}, func(capacity int) (props.Buffer, error) {
		n := int64(capacity)
		return props.BufferOf(buffer.NewRing(buffer.NewMultiAt(buffer.New(n/2), buffer.New(n-n/2)))), nil
	}), briefly...)
}

func openDjherbisMemory(capacity int) (props.Buffer, error) {
	return props.BufferOf(buffer.New(int64(capacity))), nil
}

// It embeds a bytes.Buffer, whose WriteByte and WriteString know of no limit. io.WriteString finds the latter.
func TestDjherbisMemoryPassesItsLimit(t *testing.T) {
	mustFind(t, props.ForBuffer(props.BufferPromises{}, openDjherbisMemory), props.RuleOverfull, 2)

	b := buffer.New(1)
	_, _ = io.WriteString(b, "ab")
	_ = b.(io.ByteWriter).WriteByte('c')
	confirm(t, b.Len(), 3)
}
