package queues

import (
	"math"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/script"
)

// The sizes of a round.
const (
	itemsPerRace        = 12
	itemsPerBurst       = 1024
	itemsPerHandoff     = 128
	randomTriesPerRound = 96

	callsPerPreemption      = 1 << 17 // at most; the sleeps are over sooner unless their thread is starved
	callsPerShortPreemption = 1 << 11 // the same, where porcupine checks the history

	mostPreloaded        = 64
	mostPreloadedInBurst = 1 << 14 // a burst may begin with a full queue of up to this size
)

func (m *queueMachine) newRound() *round {
	r := &round{queueMachine: m, queue: m.queue, firstValue: m.lastValue + 1}
	r.Clock, r.Spell = &m.clock, (*call).spell
	return r
}

// canWait reports whether a call on side s can be made to wait by preloading at most so many items.
func (m *queueMachine) canWait(s side, items int) bool {
	return m.queue.canBlock(s) && (s == out || m.holds <= items && !m.p.Overwrites)
}

// plan draws a round that is no wake-up race: its preload, and one of the patterns of workers below. A
// stored step's seed stands for its rounds, so the order of the draws must not change.
func (m *queueMachine) plan(op script.Op, goroutines int, rand *rng.Rand) *round {
	r := m.newRound()
	r.short, r.Jitter = op != queuedef.Burst, waiting.DrawJitter(rand)
	room := min(m.holds, mostPreloaded)
	if !r.short && m.holds <= mostPreloadedInBurst {
		room = m.holds
	}
	r.preload = [...]int{0, room, room - 1, rand.Intn(room + 1)}[rand.Intn(4)]
	r.preload = min(r.preload, m.mostLive)
	total := itemsPerBurst
	if r.short {
		total = 1 + rand.Intn(itemsPerRace)
	}
	r.addWorker(rand, 0) // the auxiliary worker

	// twoSided is how many workers may both push and pop.
	twoSided, closes := min(goroutines, m.p.mostOverlapping(in), m.p.mostOverlapping(out)), op == queuedef.CloseRace
	pattern, waitSide := rand.Intn(4), side(rand.Intn(2))
	canHandOff := m.canWait(waitSide, room)
	canTryRandomly := twoSided > 1 && !closes && r.short && r.queue.canTry(in) && r.queue.canTry(out)
	switch {
	case m.p.Overwrites && canHandOff && pattern < 2:
		r.planHandoff(rand, waitSide, min(goroutines-1, m.p.mostOverlapping(waitSide)), min(total, itemsPerHandoff))
	case m.p.Overwrites:
		r.planOverwriting(rand, goroutines, total)
	case !r.short && rand.OneIn(3) && (twoSided > 1 || r.queue.canTry(in) && r.queue.canTry(out)):
		r.planPreemption(rand, twoSided > 1, waitSide)
	case canTryRandomly && !m.p.SpuriousFail && rand.OneIn(16):
		r.planPreemption(rand, true, waitSide)
	case pattern == 0 && twoSided > 1 && !closes:
		r.planPushThenPop(rand, twoSided, total)
	case pattern < 3 && canHandOff && (pattern == 2 || !canTryRandomly):
		r.planHandoff(rand, waitSide, min(goroutines-1, m.p.mostOverlapping(waitSide)), min(total, itemsPerHandoff))
	case pattern < 3 && canTryRandomly:
		r.planRandomTries(rand, twoSided)
	default:
		r.planProducersAndConsumers(rand, goroutines, total)
	}
	if closes {
		r.workers[1+rand.Intn(2)*rand.Intn(len(r.workers)-1)].closes = true
	}
	return r
}

// planPreemption has one worker interrupt another: see waiting.Round.Preempting.
func (r *round) planPreemption(rand *rng.Rand, bothSides bool, s side) {
	r.Preempting, r.Jitter = true, 0
	switch {
	case r.short:
		r.addWorker(rand, callsPerShortPreemption, in, out).randomTries = true
		r.addWorker(rand, callsPerShortPreemption, in, out).randomTries = true
	case !bothSides:
		r.addWorker(rand, callsPerPreemption, s).randomTries = true
		r.addWorker(rand, callsPerPreemption, s.other()).randomTries = true
	case r.queue.canTry(in) && r.queue.canTry(out) && !rand.OneIn(3):
		r.addWorker(rand, callsPerPreemption, in, out).randomTries = true
		r.addWorker(rand, callsPerPreemption, in, out).randomTries = true
	default:
		r.planPushThenPop(rand, 2, callsPerPreemption)
	}
	r.readsCounts = !r.short && r.workers[1].randomTries && rand.OneIn(4)
	interrupter := r.workers[2]
	interrupter.SleepsEvery = waiting.DrawSleepsEvery(rand)
	interrupter.iterations = waiting.SleepsPerPreemption * interrupter.SleepsEvery
}

// planHandoff has one worker give the others an item, or a slot, just as they go to sleep. It gives no
// more until that is taken, so no later wake-up hides one that is lost, whatever the capacity.
func (r *round) planHandoff(rand *rng.Rand, waitSide side, mostWaiting, total int) {
	r.preload = [...]int{in: r.holds, out: 0}[waitSide]
	r.cancelsOthers = !r.p.NoCancel && rand.OneIn(4)
	r.addWorker(rand, total, waitSide.other()).waitsForOtherSide = true
	for range 1 + rand.Intn(2)*rand.Intn(mostWaiting) {
		r.addWorker(rand, math.MaxInt, waitSide).blockChance = alwaysBlocks
	}
}

// planRandomTries has each worker make Try calls on either side at random, with no pause between them.
// Porcupine then judges the refusals.
func (r *round) planRandomTries(rand *rng.Rand, workers int) {
	r.Jitter = 0
	for range workers {
		r.addWorker(rand, randomTriesPerRound/workers, in, out).randomTries = true
	}
}

// planPushThenPop has each worker push and then pop, again and again. A pop always finds an item, and a
// push finds room if the queue holds one for each worker. So a refusal is wrong whatever the others do,
// and the workers need not read shared counts.
func (r *round) planPushThenPop(rand *rng.Rand, workers, total int) {
	r.preload = min(r.preload, max(r.holds-workers, 0))
	for range workers {
		w := r.addWorker(rand, 1+total/workers, in, out)
		// One that gave up between its two calls could leave another waiting for good.
		w.persistent = r.queue.canBlock(in) || r.queue.canBlock(out)
		if !r.p.SpuriousFail {
			w.mustSucceed = [2]bool{in: workers <= r.holds, out: true}
		}
	}
}

// planProducersAndConsumers has some workers push and the others pop.
func (r *round) planProducersAndConsumers(rand *rng.Rand, workers, total int) {
	r.readsCounts = !r.short && rand.OneIn(2)
	r.cancelsOthers = !r.p.NoCancel && (r.queue.canBlock(in) || r.queue.canBlock(out)) && rand.OneIn(4)
	producers := min(1+rand.Intn(workers-1), r.p.mostOverlapping(in))
	consumers := min(workers-producers, r.p.mostOverlapping(out))
	producers = min(workers-consumers, r.p.mostOverlapping(in))
	for range producers {
		r.addWorker(rand, 1+total/producers, in)
	}
	iterations := math.MaxInt
	if r.short {
		iterations = 1 + total/consumers
	}
	for range consumers {
		r.addWorker(rand, iterations, out)
	}
}

// addWorker adds a worker with the next id, for the caller to adjust.
func (r *round) addWorker(rand *rng.Rand, iterations int, sides ...side) *worker {
	logged := 0
	if r.short {
		logged = min(iterations, randomTriesPerRound/2)
	}
	w := &worker{Lane: r.AddLane(rand, logged), round: r, iterations: iterations, sides: sides}
	w.blockChance = [...]int{0, alwaysBlocks / 2, alwaysBlocks, alwaysBlocks}[rand.Intn(4)]
	r.workers = append(r.workers, w)
	return w
}
