package buffers

import (
	"context"
	"runtime"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/buffers/bufferdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The sizes of a round.
const (
	callsPerRace       = 6 // of each side, at most
	callsPerBurst      = 256
	callsPerPreemption = 1 << 15 // at most; the interrupter has finished sooner unless its thread is starved
	triesPerCall       = 16      // in a burst, for each call that moves a byte

	bytesPerRaceCall  = 4
	bytesPerBurstCall = 1024
	mostPreloaded     = 128 << 10
)

// drawSizes chooses the longest call, and the preload: an empty or full buffer most often.
func (r *round) drawSizes(rand *rng.Rand, longest int) {
	holds := r.m.holds
	if r.piece = int(rand.Spread(1, uint64(min(longest, 2*min(holds, longest)+2)))); r.m.p.AllOrNothing && r.m.p.Blocks {
		r.piece = min(r.piece, holds)
	}
	room := holds
	if holds > mostPreloaded {
		room = longest
	}
	r.preload = [...]int{0, room, max(room-rand.Intn(2*r.piece+1), 0), rand.Intn(room + 1)}[rand.Intn(4)]
}

// runFreeRound has the writer and the reader each make a row of calls.
func (m *bufferMachine) runFreeRound(rand *rng.Rand, short, record bool) *machine.Violation {
	r := m.newRound(rand)
	r.short, r.Record, r.Jitter = short, short || record, waiting.DrawJitter(rand)
	calls, longest := callsPerBurst, bytesPerBurstCall
	if short {
		calls, longest = 1+rand.Intn(callsPerRace), bytesPerRaceCall
	}
	if !m.p.Blocks && !short && rand.OneIn(3) {
		r.Preempting, r.Jitter, longest = true, 0, 4*bytesPerRaceCall
		[...]*waiting.Lane[raceCall]{r.writer, r.reader}[rand.Intn(2)].SleepsEvery = waiting.DrawSleepsEvery(rand)
	}
	r.drawSizes(rand, longest)
	write, read := func() { r.tryCalls(r.writer, calls) }, func() { r.tryCalls(r.reader, calls) }
	if r.drops = m.p.Overwrites && !m.p.Blocks; m.p.Blocks {
		total := r.drawTotal(rand, 1+rand.Intn(1+calls*r.piece/2))
		write, read = func() { r.writeUpTo(total) }, r.readQuota
	}
	return r.run(func() { r.writer.AwaitStart(); write() }, func() { r.reader.AwaitStart(); read() })
}

// drawTotal returns how much is written in all to a buffer that blocks, if the race adds so much, and sets
// the reader's quota. Nothing is overwritten, since the reader would not know when to stop.
func (r *round) drawTotal(rand *rng.Rand, added int) int {
	holds := r.m.holds
	if r.m.p.Overwrites {
		added = min(added, holds)
		r.preload = min(r.preload, holds-added)
	}
	total := r.preload + added
	least := max(total-holds, 0)
	r.quota.Store(int64([...]int{least, total, total, least + rand.Intn(min(total-least, added)+1)}[rand.Intn(4)]))
	if r.quota.Load() > int64(least+added) && r.preload > added { // or a long preload would be read a piece at a time
		r.quota.Store(int64(least + added))
	}
	return total
}

// drawOp chooses the method for a lane's next call: the plain one, or in one of three another that it has.
func (r *round) drawOp(l *waiting.Lane[raceCall], plain script.Op, others ...script.Op) script.Op {
	if op := others[l.Rand.Intn(len(others))]; l.Rand.OneIn(3) && r.buffer.has(op) {
		return op
	}
	return plain
}

// tryCalls has a lane call a buffer that never waits. In a burst only the calls that move a byte count.
func (r *round) tryCalls(l *waiting.Lane[raceCall], calls int) {
	tries := calls
	switch {
	case r.Preempting && l.SleepsEvery > 0:
		calls = waiting.SleepsPerPreemption * l.SleepsEvery
		tries = calls
	case r.Preempting:
		calls, tries = callsPerPreemption, callsPerPreemption
	case !r.short:
		tries *= triesPerCall
	}
	for ; calls > 0 && tries > 0 && !r.Stop.Load() && !r.Failed.Load() && !r.Clock.TimeUp.Load(); tries-- {
		op := r.drawOp(l, bufferdef.Read, bufferdef.ReadByte, bufferdef.Peek, bufferdef.Discard, bufferdef.WriteTo)
		switch {
		case l == r.writer && r.drops:
			op = r.drawOp(l, bufferdef.Write, bufferdef.WriteByte)
		case l == r.writer:
			op = r.drawOp(l, bufferdef.Write, bufferdef.WriteByte, bufferdef.ReadFrom)
		case r.drops:
			op = r.drawOp(l, bufferdef.Read, bufferdef.ReadByte)
		}
		if l.MaybeSleep(); r.do(l, op, 1+l.Rand.Intn(r.piece)) > 0 {
			calls--
		} else if tries%triesPerCall == 0 && !r.Preempting {
			runtime.Gosched()
		}
	}
	if r.Preempting {
		r.Stop.Store(true)
	}
}

// writeUpTo writes to a buffer that blocks until it has had total bytes. When the time is up it lowers the
// reader's quota, and then writes one more byte, in case the reader already waits for it.
func (r *round) writeUpTo(total int) {
	l, declined := r.writer, false
	for written := int(r.written.Load()); written < total && !r.Failed.Load(); {
		if r.Clock.TimeUp.Load() {
			total = written + 1
			r.quota.Store(min(r.quota.Load(), int64(total)))
		}
		op, size := r.drawOp(l, bufferdef.Write, bufferdef.WriteByte, bufferdef.ReadFrom), min(1+l.Rand.Intn(r.piece), total-written)
		if declined || op == bufferdef.ReadFrom && written+size == total { // it may need room to see its reader end
			op = bufferdef.Write
		}
		n := r.do(l, op, size)
		written, declined = written+n, n == 0
	}
}

// readQuota reads from a buffer that blocks.
func (r *round) readQuota() {
	for l, declined := r.reader, false; !r.Failed.Load(); {
		left := int(r.quota.Load() - r.read.Load())
		if left <= 0 {
			return
		}
		op, size := r.drawOp(l, bufferdef.Read, bufferdef.ReadByte), min(1+l.Rand.Intn(r.piece), left)
		if declined {
			op = bufferdef.Read
		} else if int64(size) <= r.written.Load()-r.read.Load() { // so these need not wait
			op = r.drawOp(l, op, bufferdef.Peek, bufferdef.Discard)
		}
		declined = r.do(l, op, size) == 0
	}
}

// runWakeupRace has one side make a call that may have to wait, just as the other gives it a reason not
// to: a byte, room, or Close.
func (m *bufferMachine) runWakeupRace(rand *rng.Rand, closes, record bool) *machine.Violation {
	r := m.newRound(rand)
	r.Record = record
	r.drawSizes(rand, bytesPerRaceCall)
	writerWaits := rand.OneIn(2)
	if r.preload = 0; writerWaits && m.holds <= mostPreloaded && (!closes || rand.OneIn(2)) {
		r.preload = m.holds
	}
	total := r.drawTotal(rand, r.piece)
	write, read := func() { r.writeUpTo(total) }, r.readQuota
	switch {
	case closes && writerWaits:
		write, read = func() { r.do(r.writer, bufferdef.Write, total-r.preload) }, func() { r.close(r.reader) }
	case closes:
		if rand.OneIn(2) {
			total = 0
		}
		write, read = func() { r.writeUpTo(total); r.close(r.writer) }, r.readUntilClosed
	}
	timing := m.clock.DrawWakeupRace(rand, waiting.Waker{Closes: closes, NoContext: true})
	wait := func(l *waiting.Lane[raceCall], f func()) func() {
		return func() {
			l.AwaitStart()
			timing.WaiterContext(context.Background())
			f()
		}
	}
	if writerWaits {
		return r.run(wait(r.writer, write), func() { timing.Wake(read) })
	}
	return r.run(func() { timing.Wake(write) }, wait(r.reader, read))
}

func (r *round) close(l *waiting.Lane[raceCall]) {
	c := raceCall{op: commondef.Close}
	r.closeCalled.Store(true)
	l.Begin(&c)
	v := action.Close(r.m.env, r.buffer.Close)
	if l.End(&c); v != nil {
		v.Excused = l.Delayed
		panic(v)
	}
}

// readUntilClosed reads until that fails, by when it must have had every byte, since the writer closes last.
func (r *round) readUntilClosed() {
	for !r.Failed.Load() && r.read.Load() <= int64(r.piece) {
		if r.do(r.reader, bufferdef.Read, r.piece) == 0 {
			break
		}
	}
	if left := r.written.Load() - r.read.Load(); left > 0 && !r.Failed.Load() {
		r.reader.Fail(queuedef.RuleClosed.Broke("Read failed because of Close, and left %s written before Close began", bytesOf(int(left))).Under("Blocks"))
	}
}
