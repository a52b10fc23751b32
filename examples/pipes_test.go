package examples_test

import (
	"errors"
	"net"
	"testing"

	"github.com/acomagu/bufpipe"
	"github.com/djherbis/buffer"
	"github.com/djherbis/nio/v3"
	"github.com/docker/docker/container/stream/bytespipe"
	"github.com/valyala/fasthttp/fasthttputil"
	"google.golang.org/grpc/test/bufconn"

	"github.com/allocheck/allocheck/props"
)

func TestNioPipe(t *testing.T) {
	props.Check(t, props.ForBuffer(props.BufferPromises{Blocks: true}, func(capacity int) (props.Buffer, error) {
		return pipe(nio.Pipe(buffer.New(int64(capacity)))), nil
	}), briefly...)
}

func TestGRPCBufconn(t *testing.T) {
	props.Check(t, props.ForBuffer(props.BufferPromises{Blocks: true}, func(capacity int) (props.Buffer, error) {
		listener, accepted := bufconn.Listen(capacity), make(chan net.Conn)
		go func() { server, _ := listener.Accept(); accepted <- server }()
		client, err := listener.Dial()
		return pipe(<-accepted, client), errors.Join(err, listener.Close())
	}), briefly...)
}

// It holds four writes of any size, so four bytes for certain.
func TestFasthttpPipeConns(t *testing.T) {
	promises := props.BufferPromises{Blocks: true, Holds: func(int) int { return 4 }, MayHoldMore: true}
	props.Check(t, props.ForBuffer(promises, func(int) (props.Buffer, error) {
		conns := fasthttputil.NewPipeConns()
		return pipe(conns.Conn1(), conns.Conn2()), nil
	}), briefly...)
}

// From a million bytes on, a Write waits once it has filled the chunk in hand.
func TestMobyBytesPipe(t *testing.T) {
	promises := props.BufferPromises{Blocks: true, Holds: func(int) int { return 1e6 }, MayHoldMore: true}
	props.Check(t, props.ForBuffer(promises, func(int) (props.Buffer, error) { return props.BufferOf(bytespipe.New()), nil }), briefly...)
}

func openBufpipe(int) (props.Buffer, error) { return pipe(bufpipe.New(nil)), nil }

// ErrClosedPipe is documented for a write on a closed pipe. A reader may have had io.EOF by then.
func TestBufpipeTakesAWriteAfterClose(t *testing.T) {
	mustBreak(t, props.ForBuffer(props.BufferPromises{Blocks: true, Unbounded: true}, openBufpipe), props.RuleClosed)

	_, w := bufpipe.New(nil)
	_ = w.Close()
	_, err := w.Write([]byte("a"))
	confirm(t, err, nil)
}
