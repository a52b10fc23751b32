package blocks

import (
	"sync/atomic"
	"time"

	"github.com/allocheck/allocheck/internal/base/barrier"
	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
)

// The promise Concurrent. A race is some rounds, in each of which several goroutines call the
// target at once, each on cells of its own. Nothing synchronises them within a round, since that
// would hide races. Between rounds the machine judges every block as usual, and shuffles the
// cells, so that one goroutine frees what another was given.

const (
	mostWorkers    = 8
	mostRounds     = 4096
	ordinaryRounds = 16
	cellsPerWorker = 32
	callsPerRound  = 128
)

func aimRace(kind script.ArgKind, c machine.Choice) uint64 {
	switch kind {
	case script.Goroutines:
		return [...]uint64{2, 2, 3, 4, 2, 4, 2, mostWorkers}[c.N%8]
	case script.Rounds:
		return 2 + c.N%ordinaryRounds
	}
	return c.N
}

// canRace reports whether the target has the step race, which a scheduler could not control.
func (m *blockMachine) canRace() bool { return m.mayOverlap() && m.env.Scheduler == nil }

// mayOverlap reports whether calls may. They make blocks in no known order, so a target that frees in a
// fixed order needs a Reset to be rid of them.
func (m *blockMachine) mayOverlap() bool {
	return m.p.Concurrent && (m.p.FreeOrder == AnyOrder || m.reset != nil || !m.canFree)
}

// A race is the state of one such step.
type race struct {
	*blockMachine
	cells   []cell
	workers int
	frees   bool   // blocks come and go; otherwise each cell is filled once, and its block stays
	largest uint64 // the largest size asked for
	uniform bool   // every request is for largest
	barrier barrier.Barrier
	timeUp  atomic.Bool // the run's time has passed, so the workers only free
}

func (m *blockMachine) race(workers, rounds, seed uint64) (machine.Outcome, *machine.Violation) {
	if !m.canRace() || workers < 2 || workers > mostWorkers || rounds == 0 || rounds > mostRounds {
		return machine.Skipped, nil
	}
	rand := rng.New(seed, 0)
	r := &race{blockMachine: m, workers: int(workers), frees: m.canFree && m.p.FreeOrder == AnyOrder, uniform: rand.OneIn(2)}
	count := r.workers * cellsPerWorker
	if !r.frees {
		count, rounds = count*int(min(rounds, ordinaryRounds)), 1
	}
	count = min(count, m.p.MaxBlocks-len(m.live))
	if pace := m.env.Pace; pace != nil {
		if r.frees {
			count = min(count, max(pace.MostLive()/2-len(m.live), r.workers)) // half, since most rounds free them all
		}
		defer time.AfterFunc(pace.Left(), func() { r.timeUp.Store(true) }).Stop()
	}
	r.largest = m.p.largestInRace(&rand, m.capacity, count)
	if count < 2 || m.contents && m.liveBytes+m.leaked+2*uint64(count)*r.largest > mostMemory {
		return machine.Skipped, nil
	}
	r.workers = min(r.workers, count)
	m.forgetFreed()
	m.recovery.blocksChanged()
	for range count {
		r.cells = append(r.cells, cell{slot: m.newSlot()})
	}
	holesWereUnknown := m.holesUnknown
	m.holesUnknown = true
	if v := r.run(&rand, int(rounds)); v != nil {
		v.UnderUnlessAdvised(blockdef.PromiseConcurrent)
		v.Shown = "" // its blocks have no names, and its code checks by itself
		return machine.Done, v
	}
	if r.finish(holesWereUnknown); barrier.HasTwoCores() {
		m.env.Count(counterParallel, 1)
	}
	return machine.Done, nil
}

// largestInRace draws the largest size for a race on so many cells.
func (p *Promises) largestInRace(rand *rng.Rand, capacity uint64, cells int) uint64 {
	largest := min(rand.Spread(1, [...]uint64{64, 64, 512, 8192}[rand.Intn(4)]), p.MaxSize)
	if p.Bounded && !rand.OneIn(4) {
		largest = min(largest, max(capacity/uint64(max(cells, 1)), 1))
	}
	return largest
}

func (r *race) run(rand *rng.Rand, rounds int) *machine.Violation {
	r.barrier.AddSpins(1 << 20)
	for round := 0; round < rounds && (round == 0 || !r.timeUp.Load()); round++ {
		r.barrier.AddSpins(1 << 16)
		style := filling
		if r.frees {
			style = [...]roundStyle{filling, emptying, mixing, churning}[(round+round/4*rand.Intn(4))%4]
		}
		if v := r.round(rand, style); v != nil {
			return v
		}
		if v := r.inTime(r.judge); v != nil || !r.frees {
			return v
		}
	}
	return r.round(rand, emptying)
}

// finish releases the slots of the cells. Blocks that cannot be freed stay, without names.
func (r *race) finish(holesWereUnknown bool) {
	for _, c := range r.cells {
		if !c.live {
			r.dropSlot(c.slot)
		}
	}
	if r.frees {
		if r.holesUnknown = holesWereUnknown; len(r.live) == 0 {
			r.recovery.emptied()
		}
	} else {
		r.unordered = len(r.live) > 0 && r.p.FreeOrder != AnyOrder
	}
}

// round runs the goroutines once.
func (r *race) round(rand *rng.Rand, style roundStyle) *machine.Violation {
	for i := range r.cells {
		j := rand.Intn(i + 1)
		r.cells[i], r.cells[j] = r.cells[j], r.cells[i]
	}
	r.barrier.Reset()
	done := make(chan *worker, r.workers)
	r.timeline.Call(func() { r.startWorkers(rand, style, done) })
	var (
		first  *machine.Violation
		giveUp <-chan time.Time // one that failed may hold a lock that the others wait for
	)
	for range r.workers {
		select {
		case w := <-done:
			r.env.Count(counterRaced, w.calls)
			r.env.Count(counterFullError, w.errorsJudged)
			r.env.AddWork(256 * uint64(w.calls))
			if first == nil && w.violation != nil {
				first, giveUp = w.violation, time.After(min(r.env.Timeout/2, 100*time.Millisecond))
			}
		case <-giveUp:
			r.workersStuck = true
			return first
		}
	}
	return first
}

// startWorkers starts a round's goroutines. Virtual time passes only during a call of the timeline, and
// the target may need it to, so there it returns only when all have ended or one has failed.
func (r *race) startWorkers(rand *rng.Rand, style roundStyle, done chan<- *worker) {
	passed := make(chan bool, r.workers)
	for i := range r.workers {
		w := &worker{race: r, rand: rng.New(rand.Uint64(), 0), own: r.cells[i*len(r.cells)/r.workers : (i+1)*len(r.cells)/r.workers]}
		go func() {
			defer func() {
				passed <- w.violation == nil
				done <- w
			}()
			run.Catch(&w.violation, true, func() { w.run(style) })
		}()
	}
	for range r.workers {
		if r.timeline == nil || !<-passed {
			return
		}
	}
}

// judge checks the cells' blocks against each other and against the named ones.
func (r *race) judge() *machine.Violation {
	for i := range r.cells {
		c := &r.cells[i]
		if !c.live {
			continue
		}
		r.blocks[c.slot] = block{size: c.size, index: absent}
		if c.named {
			if v := r.judgeOffset(c.slot, c.start); v != nil {
				return v
			}
		}
		bytes, v := r.judgeAndPlace(c.slot, c.align, nil)
		if v == nil && r.contents && !r.heap {
			v = r.checkAndFill(c, bytes, r.lastSalt+1)
			r.lastSalt++
		}
		if v != nil {
			return v
		}
		if !r.frees {
			r.addLive(c.slot)
			r.fillBlock(c.slot, bytes)
		}
	}
	for i := range r.cells {
		if c := &r.cells[i]; c.live && r.frees {
			r.unplace(c.slot)
		}
	}
	return nil
}
