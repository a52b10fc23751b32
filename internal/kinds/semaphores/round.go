package semaphores

import (
	"context"
	"math"
	"sync/atomic"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kinds/semaphores/semaphoredef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A round is some goroutines that acquire and release at once. None holds two amounts, or keeps one, so
// a goroutine that stays asleep has lost a wake-up.
//
// Lane 0 runs alone. Before the others it takes all but the round's room, so that they contend whatever
// the capacity. After them it checks that exactly the room is free.
type round struct {
	waiting.Round[call]
	m *semaphoreMachine

	room    int64 // what the racing lanes share
	weight  int64 // the most that one of them asks for
	short   bool  // its history is short enough for porcupine
	counts  bool  // the lanes keep held, which orders them a little
	cancels bool  // they cancel each other's calls

	alone   *waiting.Lane[call]
	taken   []int64                              // by lane 0
	running []atomic.Pointer[context.CancelFunc] // by lane: ends the context of its call
	held    atomic.Int64
	granted atomic.Int64 // a count, which shows progress
}

// The sizes of a round.
const (
	callsPerRace       = 4 // of each lane, at most
	callsPerBurst      = 512
	callsPerPreemption = 1 << 16 // at most; the interrupter has finished sooner unless its thread is starved
)

// runConcurrent makes a race or a burst. It first releases what scripted steps hold.
func (m *semaphoreMachine) runConcurrent(s script.Step) *machine.Violation {
	for len(m.grants) > 0 {
		if _, v := m.step(script.Step{Op: semaphoredef.Release, Name: m.grants[0].name}); v != nil {
			return v
		}
	}
	return m.clock.Rounds(s, func(i int, rand *rng.Rand) *machine.Violation {
		if s.Op == commondef.Race && m.semaphore.Acquire != nil && m.canFill() && rand.OneIn(4) {
			return m.clock.WakeupRaces(func(record bool) *machine.Violation { return m.runWakeupRace(rand, record) })
		}
		m.clock.Barrier.LetCoreSleep()
		r := m.newRound(rand, int(s.Args[0]))
		r.short, r.counts = s.Op == commondef.Race, s.Op == queuedef.Burst
		r.Record = r.short || m.env.Picture != nil && i%2 == 0
		if r.Preempting = !r.short && rand.OneIn(3); r.Preempting && m.canFill() {
			r.room = r.weight
		}
		return r.run(func(ctx context.Context) *machine.Violation { return r.contend(ctx, rand, int(s.Args[0])) })
	})
}

func (m *semaphoreMachine) newRound(rand *rng.Rand, lanes int) *round {
	r := &round{m: m, room: m.model.Capacity, running: make([]atomic.Pointer[context.CancelFunc], 1+lanes)}
	r.Clock, r.Spell = &m.clock, (*call).spell
	r.alone = r.AddLane(rand, 0)
	r.weight = int64(rand.Spread(1, uint64(m.largest(semaphoredef.Acquire))))
	if spare := m.model.Capacity - r.weight; m.canFill() {
		r.room = r.weight + int64(rand.Below(uint64(min(r.weight, spare/int64(lanes))*int64(lanes)+1)))
	}
	return r
}

// run runs the round, whose racing lanes race starts and awaits.
func (r *round) run(race func(context.Context) *machine.Violation) *machine.Violation {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	m := r.m
	v := r.runAlone(func() { r.take(ctx, m.model.Capacity-r.room) })
	if m.clock.Barrier.Reset(); v == nil {
		v = race(ctx)
	}
	if v == nil && r.short {
		v = r.checkHistory()
	}
	if v == nil {
		v = r.runAlone(func() { r.checkRoomAndRelease(ctx) })
	}
	if v == nil {
		m.env.Count(counterAcquired, int(r.granted.Load()))
		m.env.Count(counterRaced, int(r.granted.Load()))
		v = action.Validate(m.env, m.semaphore.Validate)
	}
	if v != nil {
		r.Abort(nil, func() {
			cancel()
			for range r.Running {
				if m.p.NoCancel {
					m.unblock(r.weight)
				}
			}
		})
	}
	return v
}

func (r *round) runAlone(f func()) *machine.Violation {
	r.alone.Start(f)
	return r.await(queuedef.RuleWakeup, "though no other call is running: an amount was lost")
}

// await waits for every lane to leave.
func (r *round) await(rule machine.Rule, why string) *machine.Violation {
	return r.AwaitAll(r.granted.Load, func(ids []int) *machine.Violation {
		return rule.Broke("the goroutines %v still wait, %s", ids, why)
	})
}

// do makes one call in a lane, and reports whether it succeeded.
func (r *round) do(ctx context.Context, l *waiting.Lane[call], how method, n int64) bool {
	c := call{method: how, n: n}
	l.Begin(&c)
	r.m.semaphore.perform(ctx, &c)
	if l.End(&c); c.err != nil && ctx.Err() == nil && !l.Delayed {
		l.Fail(queuedef.RuleError.Broke("%s failed while its context was live: %v", c.Request(), c.err))
	}
	return c.ok
}

// take has lane 0 acquire an amount that is free, in pieces.
func (r *round) take(ctx context.Context, amount int64) {
	how := acquire
	if r.m.semaphore.TryAcquire != nil {
		how = tryAcquire
	}
	for amount > 0 && !r.Failed.Load() {
		n := min(amount, r.m.maxWeight)
		if !r.do(ctx, r.alone, how, n) {
			r.alone.Fail(queuedef.RuleFull.Broke("TryAcquire(%d) was refused with no other call running, and %s", n, r.m.describeFree(amount)))
		}
		r.taken, amount = append(r.taken, n), amount-n
	}
}

func (r *round) checkRoomAndRelease(ctx context.Context) {
	if r.m.canFill() {
		r.take(ctx, r.room)
		if r.m.semaphore.TryAcquire != nil && r.do(ctx, r.alone, tryAcquire, 1) {
			r.alone.Fail(queuedef.RuleOverfull.Broke("TryAcquire(1) succeeded with no other call running, and %s", r.m.describeFree(0)))
		}
	}
	for _, n := range r.taken {
		r.do(ctx, r.alone, release, n)
	}
}

// contend has each of some lanes acquire and release, again and again.
func (r *round) contend(ctx context.Context, rand *rng.Rand, lanes int) *machine.Violation {
	sem, calls := &r.m.semaphore, callsPerBurst/lanes
	if r.short {
		calls = 1 + rand.Intn(callsPerRace)
	}
	if r.Preempting {
		lanes, calls = 2, callsPerPreemption
	} else {
		r.Jitter = waiting.DrawJitter(rand)
	}
	r.cancels = sem.Acquire != nil && !r.m.p.NoCancel && rand.OneIn(3)
	for range lanes {
		r.AddLane(rand, 2*callsPerRace)
	}
	for _, l := range r.Lanes()[1:] {
		calls, blocksOneIn := calls, [...]int{1, 1, 2, math.MaxInt}[rand.Intn(4)]
		if r.Preempting && l.ID == lanes {
			l.SleepsEvery = waiting.DrawSleepsEvery(rand)
			calls = waiting.SleepsPerPreemption * l.SleepsEvery
		}
		l.Start(func() {
			l.AwaitStart()
			for i := 0; i < calls && !r.Stop.Load() && !r.Failed.Load() && !r.Clock.TimeUp.Load(); i++ {
				r.attempt(ctx, l, sem.TryAcquire == nil || sem.Acquire != nil && l.Rand.OneIn(blocksOneIn))
			}
			if r.Preempting {
				r.Stop.Store(true)
			}
		})
	}
	return r.await(queuedef.RuleWakeup, "though every other has released what it got: a wake-up or an amount was lost")
}

// attempt makes one acquire, and releases what it gets.
func (r *round) attempt(ctx context.Context, l *waiting.Lane[call], blocking bool) {
	how, n := tryAcquire, 1+int64(l.Rand.Below(uint64(r.weight)))
	if blocking {
		how = acquire
	}
	if r.cancels {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		r.running[l.ID].Store(&cancel)
	}
	if l.Pause(); !r.do(ctx, l, how, n) {
		l.MaybeSleep()
		return
	}
	if r.granted.Add(1); r.counts && r.held.Add(n) > r.room {
		l.Fail(queuedef.RuleOverfull.Broke("%s succeeded while other goroutines held too much for it to fit", (&call{method: how, n: n}).Request()))
	}
	l.MaybeSleep()
	if l.Pause(); r.counts {
		r.held.Add(-n)
	}
	if other := r.running[l.Rand.Intn(len(r.running))].Load(); other != nil && l.Rand.OneIn(2) {
		(*other)() // straight before the release that may serve it
	}
	r.do(ctx, l, release, n)
}
