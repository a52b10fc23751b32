package queues

import (
	"math"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/script"
)

// The sizes of a round.
const (
	itemsPerRace   = 12
	itemsPerBurst  = 1024
	itemsPerRelay  = 128
	callsPerRoam   = 96
	napsPerAmbush  = 12
	callsPerAmbush = 1 << 17 // at most; the naps are over sooner unless their thread is starved
	callsIfJudged  = 1 << 11 // the same, for porcupine
	mostPreloaded  = 64
	mostFilled     = 1 << 14 // a burst may begin with a full queue of this size
)

func (m *queueMachine) newRound() *round {
	return &round{queueMachine: m, queue: m.queue, base: m.issued + 1}
}

// canWait reports whether a call on side s can be made to wait, with at most so many items put in first.
func (m *queueMachine) canWait(s side, items int) bool {
	return m.queue.canBlock(s) && (s == out || m.holds <= items)
}

// plan draws a round: who does what, and in which manner.
func (m *queueMachine) plan(op script.Op, goroutines int, dice *rng.Rand) *round {
	r := m.newRound()
	r.brief, r.jitter = op != queuedef.Burst, [...]int{0, 0, 32, 256}[dice.Intn(4)]
	room := min(m.holds, mostPreloaded)
	if !r.brief && m.holds <= mostFilled {
		room = m.holds
	}
	r.preload = [...]int{0, room, room - 1, dice.Intn(room + 1)}[dice.Intn(4)]
	total := itemsPerBurst
	if r.brief {
		total = 1 + dice.Intn(itemsPerRace)
	}
	r.hire(dice, 0) // the usher

	both, closes := min(goroutines, m.p.overlap(in), m.p.overlap(out)), op == queuedef.CloseRace
	manner, sleeper := dice.Intn(4), side(dice.Intn(2))
	canRelay := m.canWait(sleeper, room)
	canRoam := both > 1 && !closes && r.brief && r.queue.canTry(in) && r.queue.canTry(out)
	switch {
	case !r.brief && dice.OneIn(3) && (both > 1 || r.queue.canTry(in) && r.queue.canTry(out)):
		r.planAmbush(dice, both > 1, sleeper)
	case canRoam && !m.p.SpuriousFail && dice.OneIn(16):
		r.planAmbush(dice, true, sleeper)
	case manner == 0 && both > 1 && !closes:
		r.planPairs(dice, both, total)
	case manner < 3 && canRelay && (manner == 2 || !canRoam):
		r.planRelay(dice, sleeper, min(goroutines-1, m.p.overlap(sleeper)), min(total, itemsPerRelay))
	case manner < 3 && canRoam:
		r.jitter = 0
		for range both {
			r.hire(dice, callsPerRoam/both, in, out).roams = true
		}
	default:
		r.planSides(dice, goroutines, total)
	}
	if closes {
		r.workers[1+dice.Intn(2)*dice.Intn(len(r.workers)-1)].closes = true
	}
	return r
}

// planAmbush has one worker call without a break, and another wake from nap after nap to make a few
// calls. A thread that wakes is let in ahead of others, so the first is caught at an arbitrary point
// in a call even where the two share a core, as on a loaded machine they mostly do.
func (r *round) planAmbush(dice *rng.Rand, bothSides bool, s side) {
	r.ambush, r.jitter = true, 0
	switch {
	case r.brief:
		r.hire(dice, callsIfJudged, in, out).roams = true
		r.hire(dice, callsIfJudged, in, out).roams = true
	case !bothSides:
		r.hire(dice, callsPerAmbush, s).roams = true
		r.hire(dice, callsPerAmbush, s.other()).roams = true
	case r.queue.canTry(in) && r.queue.canTry(out) && !dice.OneIn(3):
		r.hire(dice, callsPerAmbush, in, out).roams = true
		r.hire(dice, callsPerAmbush, in, out).roams = true
	default:
		r.planPairs(dice, 2, callsPerAmbush)
	}
	r.watch = !r.brief && r.workers[1].roams && dice.OneIn(4)
	napper := r.workers[2]
	napper.napsEvery = [...]int{3, 8, 8, 64}[dice.Intn(4)]
	napper.quota = napsPerAmbush * napper.napsEvery
}

// planRelay has one worker serve the others an item, or a slot, just as they go to sleep. It serves no
// more until that is taken, so no later wake-up covers one that is lost, whatever the capacity.
func (r *round) planRelay(dice *rng.Rand, sleeper side, sleepers, total int) {
	r.preload = [...]int{in: r.holds, out: 0}[sleeper]
	r.heckle = !r.p.NoCancel && dice.OneIn(4)
	r.hire(dice, total, sleeper.other()).paces = true
	for range 1 + dice.Intn(2)*dice.Intn(sleepers) {
		r.hire(dice, math.MaxInt, sleeper).blocking = 4
	}
}

// planPairs has each worker push and then pop. It always finds an item, and if the queue has room
// for all of them it always finds room, so any refusal is wrong and nobody need keep count.
func (r *round) planPairs(dice *rng.Rand, workers, total int) {
	r.preload = min(r.preload, max(r.holds-workers, 0))
	for range workers {
		w := r.hire(dice, 1+total/workers, in, out)
		// One that gave up between its two calls could leave another waiting for good.
		w.persistent = r.queue.canBlock(in) || r.queue.canBlock(out)
		if !r.p.SpuriousFail {
			w.sure = [2]bool{in: workers <= r.holds, out: true}
		}
	}
}

// planSides has some workers push and the others pop.
func (r *round) planSides(dice *rng.Rand, workers, total int) {
	r.watch = !r.brief && dice.OneIn(2)
	r.heckle = !r.p.NoCancel && (r.queue.canBlock(in) || r.queue.canBlock(out)) && dice.OneIn(4)
	producers := min(1+dice.Intn(workers-1), r.p.overlap(in))
	consumers := min(workers-producers, r.p.overlap(out))
	producers = min(workers-consumers, r.p.overlap(in))
	for range producers {
		r.hire(dice, 1+total/producers, in)
	}
	quota := math.MaxInt
	if r.brief {
		quota = 1 + total/consumers
	}
	for range consumers {
		r.hire(dice, quota, out)
	}
}

func (r *round) hire(dice *rng.Rand, quota int, sides ...side) *worker {
	w := &worker{round: r, lane: len(r.workers), dice: rng.New(dice.Uint64(), 0), quota: quota, sides: sides}
	w.blocking = [...]int{0, 2, 4, 4}[dice.Intn(4)]
	if r.brief {
		w.log.events = make([]event, 0, min(quota, callsPerRoam/2))
	}
	r.workers = append(r.workers, w)
	return w
}
