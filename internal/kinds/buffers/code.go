package buffers

import (
	"fmt"
	"strings"

	"github.com/allocheck/allocheck/internal/gocode"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/buffers/bufferdef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The conditions below are over the results that WriteCode names.

// countCode returns the expression for a call's count.
func (c *call) countCode() string {
	switch c.op {
	case bufferdef.ReadFrom:
		return "count"
	case bufferdef.Peek, bufferdef.WriteTo:
		return "len(p)"
	}
	return "n"
}

// sameCount returns the condition that the call has moved as many bytes as it did.
func (c *call) sameCount() string {
	switch {
	case c.op == bufferdef.WriteTo && !c.sink.broke:
		return fmt.Sprintf("len(p) == %d && fmt.Sprint(err) != %q", len(c.got), errBroken)
	case c.op == bufferdef.WriteTo:
		return fmt.Sprint("len(p) == ", len(c.got))
	case c.op.NumArgs() > 0:
		return fmt.Sprint(c.countCode(), " == ", c.count)
	}
	return c.sameResult()
}

// sameResult is sameCount, with an error or without as the call was.
func (c *call) sameResult() string {
	failed := "err != nil"
	if c.err == nil {
		failed = "err == nil"
	}
	if c.op.NumArgs() == 0 {
		return failed
	}
	return c.sameCount() + " && " + failed
}

// moreThan returns the condition that a reading call has given more than n bytes.
func (c *call) moreThan(n int) string {
	if c.op == bufferdef.ReadByte {
		return "err == nil"
	}
	return fmt.Sprint(c.countCode(), " > ", n)
}

// wrongByte returns the condition that a reading call has given another byte than want at an index.
func (c *call) wrongByte(index int, want byte) string {
	if c.op == bufferdef.ReadByte {
		return fmt.Sprintf("err == nil && c != %s", spellByte(want))
	}
	return fmt.Sprintf("%s && p[%d] != %s", c.moreThan(index), index, spellByte(want))
}

func isCall(op script.Op) bool { return op >= bufferdef.Write && op <= bufferdef.WriteTo }

// WriteCode writes a failure as plain Go.
func (t *Target) WriteCode(w *gocode.Writer) {
	var totals []gocode.Series
	blocks, largest := t.p.Blocks, uint64(0)
	waiting.WriteCode(w, "buffer", isCall, func(c *waiting.Code, s script.Step) bool {
		size, offered := int(t.p.arguments(s.Op, s.Args)[0]), stream{totals[c.Step()], largest}
		switch s.Op {
		case bufferdef.Write:
			c.Call(blocks, "n int, err error", "%s(%s)", writeCode(c), slice(c, offered.code(w, size)))
		case bufferdef.WriteByte:
			c.Call(blocks, "err error", "buffer.WriteByte(%s)", offered.byteCode(w))
		case bufferdef.ReadFrom:
			source := sourceCode(w, offered.code(w, size), s.Args)
			if c.Blamed() && strings.Contains(c.Shown, "given.") {
				c.Prepare("given", "new(bytes.Buffer)")
				source = "io.TeeReader(" + source + ", given)"
			}
			c.Call(blocks, "count int64, err error", "buffer.ReadFrom(%s)", source)
		case bufferdef.Read:
			c.Call(blocks, "n int, err error", "buffer.Read(%s)", slice(c, fmt.Sprintf("make([]byte, %d)", size)))
		case bufferdef.ReadByte:
			c.Call(blocks, "c byte, err error", "buffer.ReadByte()")
		case bufferdef.WriteTo:
			w.Helper("writeTo", writeToCode)
			c.Call(blocks, "p []byte, count int64, err error", "writeTo(%d)", size)
		case bufferdef.Peek:
			c.Call(false, "p []byte, err error", "buffer.Peek(%d)", size)
		case bufferdef.Discard:
			c.Call(false, "n int, err error", "buffer.Discard(%d)", size)
		case blockdef.Reset:
			c.Line("buffer.Reset()")
		}
		return true
	}, t.raceCode, func() {
		totals = w.Totals(func(s script.Step) uint64 {
			size := t.offers(s)
			largest = max(largest, size)
			return size
		})
	})
}

// offers returns how many bytes of the sequence a step takes.
func (t *Target) offers(s script.Step) uint64 {
	switch {
	case s.Op == bufferdef.WriteByte:
		return 1
	case writes(s.Op):
		return t.p.arguments(s.Op, s.Args)[0]
	}
	return 0
}

// A stream is the sequence from a position on, which may differ by round.
type stream struct {
	from    gocode.Series
	largest uint64 // the most that any step takes
}

// code returns its first n bytes.
func (s stream) code(w *gocode.Writer, n int) string {
	if s.from.Stride == 0 {
		return dataCode(w, int(s.from.First%period), n)
	}
	return fmt.Sprintf("bytes.Clone(stream[%s:][:%d])", s.indexCode(w), n)
}

func (s stream) byteCode(w *gocode.Writer) string {
	if s.from.Stride == 0 {
		return spellByte(sequence()[s.from.First%period])
	}
	return "stream[" + s.indexCode(w) + "]"
}

// indexCode returns its position in the variable stream. That is worked out once, since a loop may write gigabytes.
func (s stream) indexCode(w *gocode.Writer) string {
	w.HelperOutside("data", sequenceCode)
	w.HelperOutside("stream", fmt.Sprintf("data(0, %d)", period+s.largest))
	return fmt.Sprintf("(%v)%%%d", s.from, period)
}

// slice returns the argument for a Write or a Read, which is named p if the failure shows in it.
func slice(c *waiting.Code, value string) string {
	if !c.Blamed() || !strings.Contains(c.Shown, "p[") {
		return value
	}
	c.Prepare("p", value)
	return "p"
}

// writeCode returns the function to write with. It reuses p only where the failure may come of that.
func writeCode(c *waiting.Code) string {
	if c.Violation.Advice != junkAdvice {
		return "buffer.Write"
	}
	c.Helper("write", "func(p []byte) (int, error) {\n\tdefer clear(p) // the caller may use p again\n\treturn buffer.Write(p)\n}")
	return "write"
}

func dataCode(w *gocode.Writer, from, n int) string {
	const longestLiteral = 26
	if n <= longestLiteral {
		return fmt.Sprintf("[]byte(%+q)", fill(make([]byte, n), from))
	}
	w.Helper("data", sequenceCode)
	return fmt.Sprintf("data(%d, %d)", from, n)
}

// sourceCode returns a reader that behaves as a source does. Statements cannot declare a method, so it is
// put together from the standard library, which has all the habits but scribbling.
func sourceCode(w *gocode.Writer, data string, args machine.Limits) string {
	piece, habits, end := pieceOf(args), habit(args[2]), "io.EOF"
	if habits&breaks != 0 {
		end = `errors.New("broken")`
	}
	code := "bytes.NewReader(" + data + ")"
	switch {
	case habits&pauses != 0 || piece > 1 && uint64(piece) < args[0]:
		w.Helper("inPieces", inPiecesCode)
		code = fmt.Sprintf("inPieces(%s, %d, %t, %s)", data, piece, habits&pauses != 0, end)
	case habits&breaks != 0:
		code = fmt.Sprintf("io.MultiReader(%s, iotest.ErrReader(%s))", code, end)
		fallthrough
	default:
		if uint64(piece) < args[0] {
			code = "iotest.OneByteReader(" + code + ")"
		} else if habits&endsWithBytes == 0 {
			code = "struct{ io.Reader }{" + code + "}" // which hides its WriteTo
		}
	}
	if habits&endsWithBytes != 0 {
		code = "iotest.DataErrReader(" + code + ")"
	}
	if habits&scribbles != 0 {
		w.Declare(scribblerCode)
		code = "scribbler{" + code + "}"
	}
	return code
}

const (
	inPiecesCode = `func(p []byte, piece int, pauses bool, end error) io.Reader { // gives p by short reads
	r, w := io.Pipe()
	go func() {
		for part := range slices.Chunk(p, piece) {
			if pauses {
				w.Write(nil) // the Read returns 0, nil
			}
			w.Write(part)
		}
		w.CloseWithError(end)
	}()
	return r
}`
	scribblerCode = `type scribbler struct{ io.Reader } // it uses all of p, as io.Reader allows

func (s scribbler) Read(p []byte) (int, error) {
	clear(p)
	return s.Reader.Read(p)
}`
	writeToCode = `func(limit int64) (p []byte, count int64, err error) { // to a writer that takes limit bytes and then fails
	r, w := io.Pipe()
	took := make(chan []byte)
	go func() {
		p, _ := io.ReadAll(io.LimitReader(r, limit))
		r.CloseWithError(errors.New("broken"))
		took <- p
	}()
	count, err = buffer.WriteTo(w)
	w.Close()
	return <-took, count, err
}`
)

// raceCode returns one round in which a writer and a reader pass a stream. Under Overwrites that is no
// longer than fits, since the reader could not tell what was dropped.
func (t *Target) raceCode(c *waiting.Code, s script.Step) string {
	total, piece := 1000, 3
	if holds, err := t.p.holds(int(c.Script.Params[script.Capacity])); err == nil && t.p.Overwrites {
		total = min(total, holds)
	} else if err == nil && t.p.AllOrNothing {
		piece = min(piece, holds)
	}
	if c.Helper("data", sequenceCode); s.Op == queuedef.CloseRace {
		return fmt.Sprintf(closeRaceCode, min(total, 4*piece), piece)
	}
	return fmt.Sprintf(raceCode, total, piece)
}

// In each, 1 is the bytes to pass and 2 the most in one write.
const (
	raceCode = `want := data(0, %[1]d)
group.Go(func() {
	for p := want; len(p) > 0; runtime.Gosched() {
		if buffer.WriteByte != nil && len(p)%%5 == 0 && buffer.WriteByte(p[0]) == nil {
			p = p[1:]
			continue
		}
		n, _ := buffer.Write(p[:min(len(p), %[2]d)])
		p = p[n:]
	}
})
var got []byte
for p := make([]byte, 2); len(got) < len(want); runtime.Gosched() {
	if buffer.ReadByte != nil && len(got)%%5 == 0 {
		if c, err := buffer.ReadByte(); err == nil {
			got = append(got, c)
			continue
		}
	}
	if buffer.Peek != nil && buffer.Discard != nil && len(got)%%5 == 1 {
		if next, _ := buffer.Peek(1); len(next) == 1 {
			got = append(got, next[0])
			buffer.Discard(1)
			continue
		}
	}
	n, _ := buffer.Read(p)
	got = append(got, p[:n]...)
}
if group.Wait(); !bytes.Equal(got, want) {
	panic("what was read is not what was written")
}`
	closeRaceCode = `want, written := data(0, %[1]d), new(atomic.Int64)
group.Go(func() {
	for part := range slices.Chunk(want, %[2]d) {
		if _, err := buffer.Write(part); err != nil {
			return
		}
		written.Add(int64(len(part)))
	}
})
var beforeClose int64
group.Go(func() {
	beforeClose = written.Load()
	buffer.Close()
})
var got []byte
for p, n := make([]byte, 2), 1; n > 0; got = append(got, p[:n]...) {
	n, _ = buffer.Read(p)
}
if group.Wait(); !bytes.HasPrefix(want, got) || int64(len(got)) < beforeClose {
	panic("what was read is not what was written before Close")
}`
)
