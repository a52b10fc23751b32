package buffers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/buffers/bufferdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A call is one that moves or shows bytes, and what came of it.
type call struct {
	op   script.Op
	size int    // the bytes that it offers or asks for; for WriteTo, that its writer takes
	data []byte // those that it offers

	source source // for ReadFrom
	sink   sink   // for WriteTo

	count   int64  // as it returned it; for a call that returns none, the bytes that it moved or gave
	got     []byte // what a reading call gave, if count is in range
	changed int    // for Write, 1 more than the index of a byte of p that it changed, or 0
	err     error
}

func writes(op script.Op) bool {
	return op == bufferdef.Write || op == bufferdef.WriteByte || op == bufferdef.ReadFrom
}

// has reports whether the buffer has the method of such a call.
func (b *Buffer) has(op script.Op) bool {
	switch op {
	case bufferdef.WriteByte:
		return b.WriteByte != nil
	case bufferdef.ReadByte:
		return b.ReadByte != nil
	case bufferdef.Peek:
		return b.Peek != nil
	case bufferdef.Discard:
		return b.Discard != nil
	case bufferdef.ReadFrom:
		return b.ReadFrom != nil
	case bufferdef.WriteTo:
		return b.WriteTo != nil
	}
	return op == bufferdef.Write || op == bufferdef.Read && b.Read != nil
}

// A scratch is the memory that one side's calls use, one after another.
type scratch struct{ data, p []byte }

// sized returns n bytes of *b with no spare capacity, so that a target which reaches past them panics.
func sized(b *[]byte, n int) []byte {
	*b = slices.Grow((*b)[:0], max(n, 1))
	return (*b)[:n:n]
}

// newCall returns the call of a step. One that writes offers the sequence from a position on.
func (s *scratch) newCall(op script.Op, args machine.Limits, from int) call {
	c := call{op: op, size: 1}
	if op.NumArgs() > 0 {
		c.size = int(args[0])
	}
	if writes(op) {
		c.data = fill(sized(&s.data, c.size), from)
	}
	switch op {
	case bufferdef.ReadFrom:
		c.source = source{data: c.data, piece: pieceOf(args), habits: habit(args[2])}
	case bufferdef.WriteTo:
		c.sink = sink{limit: c.size, took: s.data[:0]}
	}
	return c
}

// pieceOf returns the longest piece that the reader of a read-from gives.
func pieceOf(args machine.Limits) int { return max(int(min(cmp.Or(args[1], args[0]), args[0])), 1) }

// perform makes a call, and fills in its result.
func (b *Buffer) perform(c *call, s *scratch) {
	var n int
	switch c.op {
	case bufferdef.Write:
		p := sized(&s.p, c.size)
		copy(p, c.data)
		n, c.err = b.Write(p)
		c.changed = 1 + mismatch(p, c.data)
		fillWithJunk(p)
	case bufferdef.Read:
		p := sized(&s.p, c.size)
		clear(p)
		if n, c.err = b.Read(p); n >= 0 && n <= len(p) {
			c.got = p[:n]
		}
	case bufferdef.WriteByte:
		if c.err = b.WriteByte(c.data[0]); c.err == nil {
			n = 1
		}
	case bufferdef.ReadByte:
		p := sized(&s.p, 1)
		if p[0], c.err = b.ReadByte(); c.err == nil {
			n, c.got = 1, p
		}
	case bufferdef.Peek:
		c.got, c.err = b.Peek(c.size)
		n = len(c.got)
	case bufferdef.Discard:
		n, c.err = b.Discard(c.size)
	case bufferdef.ReadFrom:
		c.count, c.err = b.ReadFrom(&c.source)
		return
	case bufferdef.WriteTo:
		c.count, c.err = b.WriteTo(&c.sink)
		c.got = c.sink.took
		return
	}
	c.count = int64(n)
}

// moved returns how many bytes the call took in or gave out, as far as anyone can tell.
func (c *call) moved() int {
	switch c.op {
	case bufferdef.ReadFrom:
		return c.source.gave
	case bufferdef.WriteTo:
		return len(c.got)
	}
	return int(min(max(c.count, 0), int64(c.size)))
}

// consumed returns how many bytes a reading call has taken out of the buffer.
func (c *call) consumed() int {
	if c.op == bufferdef.Peek {
		return 0
	}
	return c.moved()
}

// Failed reports whether the call has returned an error.
func (c *call) Failed() bool { return c.err != nil }

// Request spells the call as it was made.
func (c *call) Request() string {
	switch c.op {
	case bufferdef.Write:
		return "Write(" + describe(c.data) + ")"
	case bufferdef.WriteByte:
		return "WriteByte(" + spellByte(c.data[0]) + ")"
	case bufferdef.ReadByte:
		return "ReadByte"
	case bufferdef.ReadFrom:
		pieces := ""
		if c.source.piece < c.size {
			pieces = fmt.Sprintf(", %d at a time", c.source.piece)
		}
		return fmt.Sprintf("ReadFrom(%s%s%v)", describe(c.data), pieces, c.source.habits)
	case bufferdef.WriteTo:
		if c.size == noLimit {
			return "WriteTo"
		}
		return fmt.Sprintf("WriteTo(room for %d)", c.size)
	}
	return fmt.Sprintf("%s(%d)", fields[c.op], c.size)
}

// result spells what came of the call.
func (c *call) result() string {
	var parts []string
	switch {
	case c.op == bufferdef.WriteByte && c.err == nil:
		return "ok"
	case c.op == bufferdef.WriteByte, c.op == bufferdef.ReadByte && c.err != nil:
	case len(c.got) == 0:
		parts = append(parts, fmt.Sprint(c.count))
	case int64(len(c.got)) == c.count:
		parts = append(parts, describe(c.got))
	default:
		parts = append(parts, fmt.Sprint(c.count), describe(c.got))
	}
	if c.err != nil {
		parts = append(parts, fmt.Sprintf("error %q", c.err))
	}
	return strings.Join(parts, ", ")
}

func (c *call) String() string { return c.Request() + " -> " + c.result() }

// judgeCount checks what a call says of itself, which needs no model. title names it.
func (c *call) judgeCount(title func() string) *machine.Violation {
	switch moved := c.moved(); {
	case c.changed > 0:
		return blockdef.RuleContent.Broke("%s changed byte %d of p", title(), c.changed-1).ShownBy("p[%d] != %s", c.changed-1, spellByte(c.data[c.changed-1]))
	case c.op == bufferdef.Write && c.count == int64(moved) && moved < c.size && c.err == nil:
		return bufferdef.RuleCount.Broke("%s returned %d and no error, which a short count needs", title(), moved).ShownBy("n < %d && err == nil", c.size)
	case c.count == int64(moved):
		return nil
	case c.op == bufferdef.ReadFrom:
		return bufferdef.RuleCount.Broke("%s returned %d, and its reader gave %s", title(), c.count, bytesOf(moved)).ShownBy("count != int64(given.Len())")
	case c.op == bufferdef.WriteTo:
		return bufferdef.RuleCount.Broke("%s returned %d, and its writer took %s", title(), c.count, bytesOf(moved)).ShownBy("count != int64(len(p))")
	}
	return bufferdef.RuleCount.Broke("%s gave a count of %d", title(), c.count).ShownBy("%s", c.sameCount())
}

// judgeBytes compares what a reading call gave, from an index on, with what is due there.
func (c *call) judgeBytes(from int, want []byte, title func() string) *machine.Violation {
	got := c.got[min(from, len(c.got)):]
	got = got[:min(len(got), len(want))]
	bad := mismatch(got, want)
	if bad < 0 {
		return nil
	}
	var v *machine.Violation
	if from == 0 && bad < mostQuoted {
		v = blockdef.RuleContent.Broke("%s gave %s, and the oldest bytes are %s", title(), quote(got), quote(want[:len(got)]))
	} else {
		v = blockdef.RuleContent.Broke("%s gave %s from index %d on, where %s was written", title(), quote(got[bad:]), from+bad, quote(want[bad:len(got)]))
	}
	if got[bad] == junk {
		v.Advice = junkAdvice
	}
	return v.ShownBy("%s", c.wrongByte(from+bad, want[bad]))
}

const junkAdvice = "The byte 0xff is what p is filled with once Write has returned, and what a reader scribbles."
