package blocks

import (
	"time"

	"github.com/allocheck/allocheck/internal/base/barrier"
	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
)

// The promise Concurrent. A race is some rounds, in each of which several goroutines call the
// target at once, each on cells of its own. Nothing synchronises them within a round, since that
// would hide races. Between rounds the machine judges every block as usual, and deals the cells
// anew, so that one goroutine frees what another was given.

const (
	mostRacers     = 8
	mostRounds     = 4096
	ordinaryRounds = 16
	cellsPerRacer  = 32
	callsPerRound  = 128
)

func aimRace(i int, c machine.Choice) uint64 {
	switch i {
	case 0:
		return [...]uint64{2, 2, 3, 4, 2, 4, 2, mostRacers}[c.N%8]
	case 1:
		return 2 + c.N%ordinaryRounds
	}
	return c.N
}

// canRace reports whether blocks that goroutines were given in no known order can be got rid of.
func (m *blockMachine) canRace() bool {
	return m.p.Concurrent && (m.p.FreeOrder == AnyOrder || m.reset != nil || !m.canFree)
}

// A race is the state of one such step.
type race struct {
	*blockMachine
	cells   []cell
	racers  int
	frees   bool   // blocks come and go; otherwise each cell is filled once, and its block stays
	largest uint64 // size
	uniform bool   // every request is for largest
	gate    barrier.Barrier
}

func (m *blockMachine) race(racers, rounds, seed uint64) (machine.Outcome, *machine.Violation) {
	if !m.canRace() || racers < 2 || racers > mostRacers || rounds == 0 || rounds > mostRounds {
		return machine.Skipped, nil
	}
	dice := rng.New(seed, 0)
	r := &race{blockMachine: m, racers: int(racers), frees: m.canFree && m.p.FreeOrder == AnyOrder, uniform: dice.OneIn(2)}
	count := r.racers * cellsPerRacer
	if !r.frees {
		count, rounds = count*int(min(rounds, ordinaryRounds)), 1
	}
	count = min(count, m.p.MaxBlocks-len(m.live))
	r.largest = min(dice.Spread(1, [...]uint64{64, 64, 512, 8192}[dice.Intn(4)]), m.p.MaxSize)
	if m.p.Bounded && !dice.OneIn(4) {
		r.largest = min(r.largest, max(m.capacity/uint64(max(count, 1)), 1))
	}
	if count < 2 || m.contents && m.liveBytes+m.leaked+2*uint64(count)*r.largest > mostMemory {
		return machine.Skipped, nil
	}
	r.racers = min(r.racers, count)
	m.forgetFreed()
	m.recovery.disturb()
	for range count {
		r.cells = append(r.cells, cell{slot: m.newSlot()})
	}
	wasVague := m.vague
	m.vague = true
	if v := r.run(&dice, int(rounds)); v != nil {
		if v.Advice == "" {
			v.Under(blockdef.PromiseConcurrent)
		}
		return machine.Done, v
	}
	r.finish(wasVague)
	return machine.Done, nil
}

func (r *race) run(dice *rng.Rand, rounds int) *machine.Violation {
	r.gate.AddSpins(1 << 20)
	for round := range rounds {
		r.gate.AddSpins(1 << 16)
		style := filling
		if r.frees {
			style = [...]roundStyle{filling, emptying, mixing, churning}[(round+round/4*dice.Intn(4))%4]
		}
		if v := r.round(dice, style); v != nil {
			return v
		}
		if v := r.judge(); v != nil || !r.frees {
			return v
		}
	}
	return r.round(dice, emptying)
}

// finish gives back the cells. Blocks that cannot be freed stay, without names.
func (r *race) finish(wasVague bool) {
	for _, c := range r.cells {
		if !c.live {
			r.dropSlot(c.slot)
		}
	}
	if r.frees {
		if r.vague = wasVague; len(r.live) == 0 {
			r.recovery.emptied()
		}
	} else {
		r.unordered = len(r.live) > 0 && r.p.FreeOrder != AnyOrder
	}
}

// round runs the goroutines once.
func (r *race) round(dice *rng.Rand, style roundStyle) *machine.Violation {
	for i := range r.cells {
		j := dice.Intn(i + 1)
		r.cells[i], r.cells[j] = r.cells[j], r.cells[i]
	}
	r.gate.Reset()
	done := make(chan *racer, r.racers)
	for i := range r.racers {
		w := &racer{race: r, dice: rng.New(dice.Uint64(), 0), own: r.cells[i*len(r.cells)/r.racers : (i+1)*len(r.cells)/r.racers]}
		go func() {
			defer func() { done <- w }()
			run.Catch(&w.violation, true, func() { w.run(style) })
		}()
	}
	var (
		first  *machine.Violation
		giveUp <-chan time.Time // one that failed may hold a lock that the others wait for
	)
	for range r.racers {
		select {
		case w := <-done:
			r.env.Count(counterRaced, w.calls)
			r.env.AddWork(256 * uint64(w.calls))
			if first == nil && w.violation != nil {
				first, giveUp = w.violation, time.After(min(r.env.Timeout/2, 100*time.Millisecond))
			}
		case <-giveUp:
			r.poisoned = true
			return first
		}
	}
	return first
}

// judge checks the cells' blocks against each other and against the named ones.
func (r *race) judge() *machine.Violation {
	for i := range r.cells {
		c := &r.cells[i]
		if !c.live {
			continue
		}
		r.blocks[c.slot] = block{size: c.size, index: absent}
		bytes, v := r.admit(c.slot, c.align, nil)
		if v == nil && r.contents && !r.heap {
			v = r.handle(c, bytes, r.salts+1)
			r.salts++
		}
		if v != nil {
			return v
		}
		if !r.frees {
			r.enrol(c.slot)
			r.paint(c.slot, bytes)
		}
	}
	for i := range r.cells {
		if c := &r.cells[i]; c.live && r.frees {
			r.evict(c.slot)
		}
	}
	return nil
}
