package buffers_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/allocheck/allocheck/props"
)

// These tests have the habits of published buffers, which examples/ checks in the original.

// An oddBuffer is a sound buffer whose room is whatever a function says.
type oddBuffer struct {
	bytes bytes.Buffer
	room  func(held int) int
}

func (o *oddBuffer) Read(p []byte) (int, error) { return o.bytes.Read(p) }

func (o *oddBuffer) Write(p []byte) (int, error) {
	n, _ := o.bytes.Write(p[:min(len(p), max(o.room(o.bytes.Len()), 0))])
	if n < len(p) {
		return n, io.ErrShortWrite
	}
	return n, nil
}

// withSlack holds so many bytes more than its capacity.
func withSlack(slack int) func(int) props.Buffer {
	return func(capacity int) props.Buffer {
		return props.BufferOf(&oddBuffer{room: func(held int) int { return capacity + slack - held }})
	}
}

// A sizedBuffer gives the size of its array as Len.
type sizedBuffer struct{ bytes.Buffer }

func (s *sizedBuffer) Len() int      { return s.Cap() }
func (s *sizedBuffer) Buffered() int { return s.Buffer.Len() }

// pipeOfWrites holds as many writes as its capacity, of any size.
func pipeOfWrites(capacity int) props.Buffer {
	writes, rest := make(chan []byte, capacity), []byte(nil)
	return props.Buffer{
		Write: func(p []byte) (int, error) { writes <- bytes.Clone(p); return len(p), nil },
		Read: func(p []byte) (int, error) {
			if len(rest) == 0 {
				rest = <-writes
			}
			n := copy(p, rest)
			rest = rest[n:]
			return n, nil
		},
	}
}

// tailOfLog keeps the newest bytes, and has no Read. It cuts a write to what longest gives.
func tailOfLog(longest func(capacity int) int) func(int) props.Buffer {
	return func(capacity int) props.Buffer {
		var tail []byte
		return props.Buffer{
			Write: func(p []byte) (int, error) {
				n := min(len(p), longest(capacity))
				tail = append(tail, p[:n]...)
				if tail = tail[max(len(tail)-capacity, 0):]; n < len(p) {
					return n, io.ErrShortWrite
				}
				return n, nil
			},
			Peek: func(n int) ([]byte, error) { return tail[:min(n, len(tail))], nil },
		}
	}
}

// brokenByPeers gives the error of a reader or a writer to every later Write.
func brokenByPeers(int) props.Buffer {
	var (
		inner  bytes.Buffer
		broken error
	)
	keep := func(n int64, err error) (int64, error) { broken = errors.Join(broken, err); return n, err }
	return props.Buffer{
		Read:     inner.Read,
		ReadFrom: func(r io.Reader) (int64, error) { return keep(inner.ReadFrom(r)) },
		WriteTo:  func(w io.Writer) (int64, error) { return keep(inner.WriteTo(w)) },
		Write: func(p []byte) (int, error) {
			if broken != nil {
				return 0, broken
			}
			return inner.Write(p)
		},
	}
}

// editedBytesBuffer is a bytes.Buffer with some of its fields replaced.
func editedBytesBuffer(edit func(b *props.Buffer, inner *bytes.Buffer, capacity int)) func(int) props.Buffer {
	return func(capacity int) props.Buffer {
		inner := new(bytes.Buffer)
		b := props.BufferOf(inner)
		edit(&b, inner, capacity)
		return b
	}
}

func checkHabit(t *testing.T, p props.BufferPromises, open func(int) props.Buffer) (props.Report, error) {
	t.Helper()
	target := props.ForBuffer(p, func(capacity int) (props.Buffer, error) { return open(capacity), nil })
	return props.Run(t.Context(), target, props.Seed(1), props.MaxOps(5000), props.ShrinkBudget(100*time.Millisecond))
}

func TestHabitsOfPublishedBuffers(t *testing.T) {
	type promises = props.BufferPromises
	unbounded, tail := promises{Unbounded: true}, promises{Overwrites: true, PeekOnly: true}
	for _, c := range []struct {
		name     string
		promises promises
		open     func(int) props.Buffer
		rule     props.Rule // or none
		says     string
	}{
		{"holds more", promises{MayHoldMore: true}, withSlack(3), "", ""},
		{"holds more unpromised", promises{}, withSlack(3), props.RuleOverfull, "MayHoldMore"},
		{"holds fewer", promises{MayHoldMore: true}, withSlack(-1), props.RuleFull, ""},
		{"holds more and takes a part", promises{MayHoldMore: true, AllOrNothing: true}, withSlack(3), props.RuleFull, "AllOrNothing"},
		{"counts writes", promises{MayHoldMore: true, Blocks: true, MaxCapacity: 8}, pipeOfWrites, "", ""},
		{"has no Read", tail, tailOfLog(func(int) int { return 1 << 30 }), "", ""},
		{"has no Read and loses bytes", promises{Unbounded: true, PeekOnly: true}, tailOfLog(func(int) int { return 1 << 30 }), props.RuleContent, "Peek"},
		{"cuts a write to its capacity", tail, tailOfLog(func(capacity int) int { return capacity }), "", ""},
		{"cuts a write shorter", tail, tailOfLog(func(capacity int) int { return capacity - 1 }), props.RuleFull, "Overwrites"},
		{"keeps errors", promises{Unbounded: true, StickyErrors: true}, brokenByPeers, "", ""},
		{"keeps errors unpromised", unbounded, brokenByPeers, props.RuleFull, "StickyErrors"},
		{"gives the size of its array as Len", unbounded, editedBytesBuffer(func(b *props.Buffer, inner *bytes.Buffer, capacity int) {
			b.Len = func() int { return max(inner.Cap(), capacity) }
		}), props.RuleLen, "size of the array"},
		{"has Buffered beside Len", unbounded, func(int) props.Buffer { return props.BufferOf(new(sizedBuffer)) }, "", ""},
		{"lacks ReadFrom in this mode", unbounded, editedBytesBuffer(func(b *props.Buffer, _ *bytes.Buffer, _ int) {
			b.ReadFrom = func(io.Reader) (int64, error) { return 0, errors.ErrUnsupported }
		}), "", "set the field to nil"},
		{"is emptied by a writer that takes nothing", unbounded, editedBytesBuffer(func(b *props.Buffer, inner *bytes.Buffer, capacity int) {
			b.WriteTo = func(w io.Writer) (int64, error) {
				n, err := inner.WriteTo(w)
				if n == 0 && inner.Len()%capacity == 0 { // the two ends of a full ring meet, as those of an empty one do
					inner.Reset()
				}
				return n, err
			}
		}), "", "write-to 0"},
	} {
		t.Run(c.name, func(t *testing.T) {
			report, err := checkHabit(t, c.promises, c.open)
			if err != nil {
				t.Fatal(err)
			}
			f, fails := report.Failure, c.rule != "" || c.says != ""
			if (f != nil) != fails || fails && (c.rule != "" && f.Rule != c.rule || !strings.Contains(f.String(), c.says)) {
				t.Errorf("want the rule %q and the words %q, got:\n%v", c.rule, c.says, report)
			}
		})
	}
}

func TestPromisesForPublishedBuffersMustMakeSense(t *testing.T) {
	noRead := tailOfLog(func(capacity int) int { return capacity })
	for _, c := range []struct {
		promises props.BufferPromises
		field    string
	}{
		{props.BufferPromises{MayHoldMore: true, Unbounded: true}, "MayHoldMore"},
		{props.BufferPromises{MayHoldMore: true, Overwrites: true}, "MayHoldMore"},
		{props.BufferPromises{StickyErrors: true, PeekOnly: true}, "StickyErrors"},
		{props.BufferPromises{}, "Buffer.Read"},
		{props.BufferPromises{Blocks: true, PeekOnly: true}, "PeekOnly"},
	} {
		if _, err := checkHabit(t, c.promises, noRead); err == nil || !strings.Contains(err.Error(), c.field) {
			t.Errorf("%+v: want an error that names %s, got %v", c.promises, c.field, err)
		}
	}
}

// A writer that stayed would make every later try of the shrinker slower.
func TestWriterThatCloseDoesNotWakeIsLetGo(t *testing.T) {
	returned := make(chan struct{}, 1)
	target := props.ForBuffer(props.BufferPromises{Blocks: true}, func(capacity int) (props.Buffer, error) {
		stream := make(chan byte, capacity)
		return props.Buffer{
			Write: func(p []byte) (int, error) {
				for _, c := range p {
					stream <- c
				}
				select {
				case returned <- struct{}{}:
				default:
				}
				return len(p), nil
			},
			Read:  func(p []byte) (int, error) { p[0] = <-stream; return 1, nil },
			Close: func() error { return nil },
		}, nil
	})
	report, err := props.Replay(t.Context(), target, "allocheck 1\ncapacity 1\na = write 10\nclose\n", props.StepTimeout(100*time.Millisecond))
	if err != nil || report.Failure == nil {
		t.Fatalf("got %v, %v", report, err)
	}
	select {
	case <-returned:
	case <-time.After(time.Minute):
		t.Error("the writer still waits")
	}
}

func TestLargeBufferIsNotDrainedByteByByte(t *testing.T) {
	target := props.ForBuffer(props.BufferPromises{Unbounded: true}, func(int) (props.Buffer, error) {
		return props.BufferOf(new(bytes.Buffer)), nil
	})
	report, err := props.Run(t.Context(), target, props.Seed(1), props.MaxOps(30_000))
	if err != nil || report.Failure != nil || report.Steps["read-byte"] > report.Ops/2 {
		t.Errorf("got %v, %v", report, err)
	}
}
