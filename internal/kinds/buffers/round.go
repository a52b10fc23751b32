package buffers

import (
	"bytes"
	"cmp"
	"fmt"
	"sync/atomic"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/buffers/bufferdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A round is a writer and a reader calling the buffer at once. Lane 0 runs alone: it preloads the buffer
// before them, and drains it afterwards. The reader checks each byte as it comes, since with one writer
// the stream is known in advance.
type round struct {
	waiting.Round[raceCall]
	m      *bufferMachine
	buffer Buffer // a copy, for lanes that outlive their instance

	// The plan.
	from    int  // the position in the sequence of the round's first byte
	preload int  // bytes written before the race
	piece   int  // the most bytes in a call
	short   bool // its history is short enough for porcupine
	drops   bool // it may overwrite, so the reader does not know where it is

	before []byte // for a group, the bytes that it starts with, which stand for a preload

	alone, writer, reader *waiting.Lane[raceCall]
	scratches             [2]scratch
	want                  []byte // the reader's, for the bytes that are due
	got                   []byte // all that was read, if the round drops

	_       waiting.CacheLine
	written atomic.Int64 // bytes, going by the calls that have returned
	_       waiting.CacheLine
	read    atomic.Int64
	_       waiting.CacheLine
	// quota is how much the reader of a buffer that blocks is to read in all. It is enough for the writer to
	// finish and no more than is written, so a lane that stays asleep has lost a wake-up.
	quota atomic.Int64

	beforeClose int64 // bytes of the writes that returned before Close began
	closeCalled atomic.Bool
}

// A raceCall is a call in a round's history. It has no bytes, since their memory is used again.
type raceCall struct {
	op          script.Op
	size, moved int
	at          int // its side's bytes before it
	err         error
	part        part // for porcupine
}

func (c *raceCall) spell(returned bool) string {
	request := fmt.Sprintf("%s(%d)", fields[c.op], c.size)
	switch {
	case c.op == commondef.Close:
		return "Close"
	case !returned:
		return request
	case c.err != nil:
		return fmt.Sprintf("%s -> %d, error %q", request, c.moved, c.err)
	}
	return fmt.Sprint(request, " -> ", c.moved)
}

// runConcurrent makes a race, a burst or a close-race. It first reads what scripted steps have left,
// since each round begins and ends with an empty buffer.
func (m *bufferMachine) runConcurrent(s script.Step) *machine.Violation {
	for m.model.Len() > 0 {
		if _, v := m.move(script.Step{Op: bufferdef.Read, Args: machine.Limits{uint64(min(m.model.Len(), mostAtOnce))}}); v != nil {
			return v
		}
		m.env.Heartbeat()
	}
	v := m.clock.Rounds(s, func(i int, rand *rng.Rand) *machine.Violation {
		if closes := s.Op == queuedef.CloseRace; closes || s.Op == commondef.Race && m.p.Blocks && rand.OneIn(4) {
			return m.clock.WakeupRaces(func(record bool) *machine.Violation { return m.runWakeupRace(rand, closes, record) })
		}
		m.clock.Barrier.LetCoreSleep()
		return m.runFreeRound(rand, s.Op == commondef.Race, m.env.Picture != nil && i%2 == 0)
	})
	if v != nil {
		return v.UnderUnlessAdvised("Concurrent")
	}
	return nil
}

func (m *bufferMachine) newRound(rand *rng.Rand) *round {
	r := &round{m: m, buffer: m.buffer, from: rand.Intn(period)}
	r.Clock, r.Spell = &m.clock, (*raceCall).spell
	r.alone, r.writer, r.reader = r.AddLane(rand, 0), r.AddLane(rand, callsPerRace), r.AddLane(rand, callsPerRace)
	return r
}

// run preloads the buffer, runs the writer and the reader, and checks what they leave.
func (r *round) run(write, read func()) *machine.Violation {
	m := r.m
	v := r.runAlone(r.fill)
	if m.clock.Barrier.Reset(); v == nil {
		r.writer.Start(write)
		r.reader.Start(read)
		v = r.await()
	}
	if v = r.judge(v); v != nil {
		return v
	}
	return m.reopen()
}

// judge follows the lanes, which have ended with v. It checks their history, and drains the buffer.
func (r *round) judge(v *machine.Violation) *machine.Violation {
	m := r.m
	if v == nil && r.short && !r.drops {
		v = r.checkHistory()
	}
	if v == nil {
		v = r.runAlone(r.drain)
	}
	if m.closed = r.closeCalled.Load(); v == nil && !m.closed {
		v = cmp.Or(m.checkLen(0), action.Validate(m.env, r.buffer.Validate))
	}
	if v != nil {
		r.Abort(nil, func() {
			for _, l := range r.Running {
				m.unblock(l == r.writer)
			}
		})
		return v
	}
	m.env.Count(counterWritten, int(r.written.Load())-len(r.before))
	m.env.Count(counterRaced, int(r.written.Load())-len(r.before))
	return nil
}

// reopen puts a fresh instance in the place of one that a round has closed.
func (m *bufferMachine) reopen() *machine.Violation {
	if !m.closed {
		return nil
	}
	if err := m.open(); err != nil {
		return queuedef.RuleError.Broke("after a Close, %v", err)
	}
	return nil
}

func (r *round) runAlone(f func()) *machine.Violation {
	r.alone.Start(f)
	return r.await()
}

func (r *round) await() *machine.Violation {
	return r.AwaitAll(func() int64 { return r.written.Load() + r.read.Load() }, func(ids []int) *machine.Violation {
		if r.closeCalled.Load() {
			return queuedef.RuleWakeup.Broke("the goroutines %v still wait after Close", ids).Under("Blocks")
		}
		return queuedef.RuleWakeup.Broke("the goroutines %v are stuck after writes of %s and reads of %d: a wake-up or a byte was lost", ids, bytesOf(int(r.written.Load())), r.read.Load())
	})
}

// do makes one call in a lane, judges what can be judged at once, and returns how many bytes it moved.
func (r *round) do(l *waiting.Lane[raceCall], op script.Op, size int) int {
	side, total := reader, &r.read
	if writes(op) {
		side, total = writer, &r.written
	}
	at := int(total.Load())
	c := r.scratches[side].newCall(op, r.m.p.arguments(op, machine.Limits{uint64(size)}), r.from+at)
	logged := raceCall{op: op, size: c.size, at: at}
	l.Pause()
	l.Begin(&logged)
	r.buffer.perform(&c, &r.scratches[side])
	if op == bufferdef.ReadFrom && r.closeCalled.Load() && c.count >= 0 && c.count < int64(c.moved()) {
		c.source.gave = int(c.count) // it has read what it could no longer keep
	}
	logged.moved, logged.err = c.consumed(), c.err
	l.End(&logged)
	title := func() string { return logged.spell(false) }
	if v := c.judgeCount(title); v != nil {
		l.Fail(v)
	}
	// WriteByte and ReadByte may fail in place of waiting.
	closing, mustMove := r.closeCalled.Load(), !l.Delayed && (r.m.p.Blocks && op.NumArgs() > 0 || r.m.p.Overwrites && side == writer)
	switch {
	case side == writer && c.moved() < c.size && mustMove && !closing && !r.m.mayBeTooLong(&c):
		l.Fail(queuedef.RuleFull.Broke("%s stopped short", logged.spell(true)))
	case side == reader && c.moved() == 0 && mustMove && !closing:
		l.Fail(queuedef.RuleError.Broke("%s did not wait on an open buffer", logged.spell(true)).Under("Blocks"))
	case side == writer && !closing:
		r.beforeClose = int64(at + c.moved())
	case side == reader && r.drops:
		r.got = append(r.got, c.got...)
	case side == reader:
		if v := c.judgeBytes(0, r.stream(at, len(c.got)), title); v != nil {
			l.Fail(v)
		}
	}
	total.Add(int64(c.consumed()))
	return c.consumed()
}

// stream returns n of the round's bytes, from a position on.
func (r *round) stream(at, n int) []byte {
	want := fill(sized(&r.want, n), r.from+at)
	copy(want, r.before[min(at, len(r.before)):])
	return want
}

// fill writes the preload.
func (r *round) fill() {
	if r.preload > 0 && r.do(r.alone, bufferdef.Write, r.preload) < r.preload {
		r.alone.Fail(queuedef.RuleFull.Broke("a Write of %s was cut short, on an empty buffer that holds %d", bytesOf(r.preload), r.m.holds))
	}
}

// drain reads what the race has left, and checks that it is all that should be there.
func (r *round) drain() {
	l, holds, written := r.alone, int64(r.m.p.mostThatFits(r.m.holds)), r.written.Load()
	left, closed := written-r.read.Load(), r.closeCalled.Load()
	if left > holds && !r.drops && !closed {
		l.Fail(queuedef.RuleOverfull.Broke("the buffer has taken %s more than it has given, and holds %d", bytesOf(int(left)), holds))
	}
	// A write that Close cut short may have delivered more than it counts.
	most := written + int64(r.piece)
	if !closed {
		most = written
	}
	for waits := r.m.p.Blocks && !closed; r.read.Load() <= most && (!waits || r.read.Load() < written); {
		if r.do(l, bufferdef.Read, int(min(max(written-r.read.Load(), 1), mostAtOnce))) == 0 {
			break
		}
	}
	switch read := r.read.Load(); {
	case read > most:
		l.Fail(queuedef.RulePhantom.Broke("the buffer has given %s, and was given %d", bytesOf(int(read)), written))
	case r.drops:
		r.checkOverwritten()
	case closed && read < r.beforeClose:
		l.Fail(queuedef.RuleClosed.Broke("Read failed because of Close, and left %s written before Close began", bytesOf(int(r.beforeClose-read))).Under("Blocks"))
	case !closed && read < written:
		l.Fail(queuedef.RuleLost.Broke("the last %d of %s never came out", written-read, bytesOf(int(written))))
	}
}

// checkOverwritten checks all that was read in a round that drops: it is some of the stream, in order, and
// ends with the bytes that nothing came to overwrite.
func (r *round) checkOverwritten() {
	stream := r.stream(0, int(r.written.Load()))
	if newest := min(len(stream), r.m.holds); !bytes.HasSuffix(r.got, stream[len(stream)-newest:]) {
		r.alone.Fail(blockdef.RuleContent.Broke("what was read does not end with the newest %s", bytesOf(newest)).Under("Overwrites"))
	}
	for i, b := range r.got {
		at := bytes.IndexByte(stream, b)
		if at < 0 {
			r.alone.Fail(blockdef.RuleContent.Broke("by byte %d, what was read is no part of what was written, in its order", i).Under("Overwrites"))
		}
		stream = stream[at+1:]
	}
}
