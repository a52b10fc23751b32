package buffers_test

import (
	"bufio"
	"errors"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/internal/kindtest"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/model"
	"github.com/allocheck/allocheck/props"
)

func TestEachMistakeIsNamed(t *testing.T) {
	type buffer = *props.Buffer
	boom := errors.New("boom")
	returns := func(n int, err error) func([]byte) (int, error) {
		return func([]byte) (int, error) { return n, err }
	}
	failsToo := func(f func([]byte) (int, error)) func([]byte) (int, error) {
		return func(p []byte) (int, error) { n, _ := f(p); return n, boom }
	}
	for _, c := range []struct {
		steps, want string
		change      func(b buffer)
	}{
		{"a = write 1", `count: Write("a") gave a count of -1`, func(b buffer) { b.Write = returns(-1, boom) }},
		{"read 1", "count: Read(1) gave a count of 2", func(b buffer) { b.Read = returns(2, nil) }},
		{"a = write 2", `content: Write("ab") changed byte 1 of p`, func(b buffer) {
			write := b.Write
			b.Write = func(p []byte) (int, error) { defer clear(p[1:]); return write(p) }
		}},
		{"a = write 1", `error: Write("a") gave 1, error "boom", with room left`, func(b buffer) { b.Write = failsToo(b.Write) }},
		{"a = write 2; read 1", `error: Read(1) gave "a", error "boom", with bytes left`, func(b buffer) { b.Read = failsToo(b.Read) }},
		{"a = write 5", `full: Write("abcde") gave 0, error "boom", and the buffer held 0 of 4`, func(b buffer) { b.Write = returns(0, boom) }},
		{"a = write 5", `overfull: Write("abcde") took 5 bytes, and the buffer held 0 of 4`, func(b buffer) { b.Write = returns(5, nil) }},
		{"a = write 1", `lost: Read(1) gave 0, error "EOF", and the buffer held 1 byte`, func(b buffer) { b.Write = returns(1, nil) }},
		{"", `phantom: Read(1) gave "\x00", and the buffer holds 0 bytes`, func(b buffer) { b.Read = returns(1, nil) }},
		{"a = write 1; peek 2", "lost: Peek(2) gave 0, and the buffer held 1 byte", func(b buffer) {
			b.Peek = func(int) ([]byte, error) { return nil, nil }
		}},
		{"a = write 2; peek 1", "count: Peek(1) gave a count of 2", func(b buffer) {
			peek := b.Peek
			b.Peek = func(int) ([]byte, error) { return peek(2) }
		}},
		{"a = write 2; discard 2", "lost: Discard(2) gave 1, and the buffer held 2 bytes", func(b buffer) {
			discard := b.Discard
			b.Discard = func(int) (int, error) { return discard(1) }
		}},
		{"a = read-from 5 0 0", `overfull: ReadFrom("abcde") took 5 bytes, and the buffer held 0 of 4`, func(b buffer) {
			b.ReadFrom = func(r io.Reader) (int64, error) { return io.Copy(io.Discard, r) }
		}},
		{"a = read-from 2 1 0", `full: ReadFrom("ab", 1 at a time) gave 1, and the buffer held 0 of 4`, func(b buffer) {
			b.ReadFrom = func(r io.Reader) (int64, error) { n, err := r.Read(make([]byte, 4)); return int64(n), err }
		}},
		{"a = read-from 1 0 0", "error: ReadFrom never ends", func(b buffer) {
			b.ReadFrom = func(r io.Reader) (int64, error) {
				for {
					if _, err := r.Read(nil); err != nil {
						return 0, err
					}
				}
			}
		}},
		{"a = write 2; write-to 1", "count: WriteTo(room for 1) returned 2, and its writer took 1 byte", func(b buffer) {
			writeTo := b.WriteTo
			b.WriteTo = func(w io.Writer) (int64, error) { _, err := writeTo(w); return 2, err }
		}},
		{"a = write 2; write-to 1", "error: WriteTo(room for 1) returned no error, though its writer did", func(b buffer) {
			writeTo := b.WriteTo
			b.WriteTo = func(w io.Writer) (int64, error) { n, _ := writeTo(w); return n, nil }
		}},
		{"a = write 2; write-to 5", "lost: WriteTo(room for 5) gave 0, and the buffer held 2 bytes", func(b buffer) {
			b.WriteTo = func(io.Writer) (int64, error) { return 0, nil }
		}},
		{"a = write 1; reset", `phantom: Read(1) gave "a"`, func(b buffer) { b.Reset = func() {} }},
		{"", "validate: boom", func(b buffer) { b.Validate = func() error { return boom } }},
		{"", "close: boom", func(b buffer) { b.Close = func() error { return boom } }},
		{"action trim 7", "action: trim(7): boom", func(b buffer) {
			b.Extra = []props.Action{{Name: "trim", Run: func(uint64) error { return boom }}}
		}},
	} {
		target := describe(props.BufferPromises{}, func(n int) props.Buffer {
			b := bounded(n)
			c.change(&b)
			return b
		})
		if f := kindtest.Play(t, target, false, 0, "capacity 4; "+c.steps); f == nil || !strings.HasPrefix(f.String(), c.want) {
			t.Errorf("want %s, got %v", c.want, f)
		}
	}
}

func TestEachMistakeOfABlockingBufferIsNamed(t *testing.T) {
	type buffer = *props.Buffer
	for _, c := range []struct {
		steps, want string
		change      func(b buffer)
	}{
		{"read 1", `error: Read(1) gave 0, error "EOF" on an open buffer, and did not wait`, func(b buffer) { b.Read = bounded(2).Read }},
		{"a = write 3", `full: Write("abc") gave 2, error "full"`, func(b buffer) { b.Write = bounded(2).Write }},
		{"a = write 3", `overfull: Write("abc") took 3 bytes`, func(b buffer) { *b = blocking(model.Buffer{Capacity: 3}) }},
		{"a = write 2", `wakeup: Write("ab") still waits, and there is room`, func(b buffer) { *b = blocking(model.Buffer{Capacity: 1}) }},
		{"read 1; a = write 1", "wakeup: Read(1) still waits, and there are bytes for it", func(b buffer) { b.Write = bounded(2).Write }},
		{"read 1; close", "wakeup: Read(1) still waits after Close", func(b buffer) { b.Close = func() error { return nil } }},
		{"close; read 1", "closed: Read(1) gave no byte and no error after Close", func(b buffer) {
			b.Read = func([]byte) (int, error) { return 0, nil }
		}},
		{"a = write 3; close", `error: Read(3) gave "ab", error "EOF", with bytes left`, func(b buffer) {
			write := b.Write
			b.Write = func(p []byte) (int, error) { _, _ = write(p); return len(p), nil } // it counts what Close cut off
		}},
		{"burst 2 64 0", "content: in goroutine", func(b buffer) {
			write := b.Write
			b.Write = func(p []byte) (int, error) { return write(make([]byte, len(p))) }
		}},
		{"close-race 2 64 0", "wakeup: the goroutines", func(b buffer) { b.Close = func() error { return nil } }},
	} {
		target := describe(blocks, func(n int) props.Buffer {
			b := blocking(model.Buffer{Capacity: n})
			c.change(&b)
			return b
		})
		kindtest.OnBothClocks(t, func(t *testing.T, virtual bool) {
			// On the real clock a call may be late to return, and the next step then shows the mistake in other words.
			f := kindtest.Play(t, target, virtual, 0, "capacity 2; "+c.steps)
			if virtual && (f == nil || !strings.HasPrefix(f.String(), c.want)) || f == nil && strings.HasPrefix(c.want, "wakeup") {
				t.Errorf("want %s, got %v", c.want, f)
			}
		})
	}
}

func TestThePictureShowsWhichWriteAByteIsOf(t *testing.T) {
	target := describe(props.BufferPromises{}, func(n int) props.Buffer {
		b := bounded(n)
		b.Peek = func(int) ([]byte, error) { return []byte("bx"), nil }
		return b
	})
	f := kindtest.Play(t, target, false, 0, "capacity 4; a = write 2; b = write 1; read 1; peek 2")
	want := []machine.Span{{Name: 1, Lo: 0, Hi: 2, From: 0, To: 2}, {Name: 2, Lo: 2, Hi: 3, From: 1, To: -1}, {Name: 1, Lo: 1, Hi: 2, From: 2, To: -1}}
	if f == nil || !slices.Equal(f.Picture.Spans, want) || !slices.Equal(f.Names, []script.Name{2}) {
		t.Errorf("got %+v", f)
	}
}

func TestFaultyDescriptionsAreErrors(t *testing.T) {
	type promises = props.BufferPromises
	holds := func(n int) func(int) int { return func(int) int { return n } }
	kindtest.MustBeRejected(t, map[string]props.Target{
		"open function is nil":           props.ForBuffer(promises{}, nil),
		"capacity 3 (MinCapacity":        props.ForBuffer(promises{MinCapacity: 3, MaxCapacity: 3}, func(int) (props.Buffer, error) { return props.Buffer{}, errFull }),
		"MinCapacity is -1":              describe(promises{MinCapacity: -1}, bounded),
		"MinCapacity is 5, above MaxCap": describe(promises{MinCapacity: 5, MaxCapacity: 4}, bounded),
		"Holds limits a buffer":          describe(promises{Unbounded: true, Holds: holds(1)}, bounded),
		"Overwrites needs a full buffer": describe(promises{Unbounded: true, Overwrites: true}, bounded),
		"AllOrNothing says":              describe(promises{AllOrNothing: true, Overwrites: true}, bounded),
		"Holds gives 0":                  describe(promises{Holds: holds(0)}, bounded),
		"Holds gives -1":                 describe(promises{Blocks: true, Holds: holds(-1)}, bounded),
		"Buffer.Write is nil":            describe(promises{}, func(int) props.Buffer { return props.BufferOf(nil) }),
		"Buffer.Read is nil":             describe(promises{}, func(n int) props.Buffer { return props.Buffer{Write: bounded(n).Write} }),
		"Extra[0].Run is nil":            describe(promises{}, func(n int) props.Buffer { b := bounded(n); b.Extra = []props.Action{{Name: "a"}}; return b }),
	})
}

// Its Len has another type, so that is not the Len of a Buffer.
type wideLen struct{ *bufio.ReadWriter }

func (wideLen) Len() int64 { return 0 }

func TestBufferOfTakesEachMethodOfTheRightNameAndType(t *testing.T) {
	for want, b := range map[string]props.Buffer{
		"Write Read WriteByte ReadByte ReadFrom WriteTo Peek Discard": props.BufferOf(wideLen{bufio.NewReadWriter(nil, nil)}),
		"Write Read ReadFrom WriteTo Close":                           props.BufferOf(os.Stdin),
	} {
		var has []string
		for i, v := 0, reflect.ValueOf(b); i < v.NumField(); i++ {
			if !v.Field(i).IsNil() {
				has = append(has, v.Type().Field(i).Name)
			}
		}
		if got := strings.Join(has, " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
