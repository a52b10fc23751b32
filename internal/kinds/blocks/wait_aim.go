package blocks

import (
	"sync/atomic"
	"time"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
)

// On a target whose timers are busy, one drawn wait in n may take n times cheapWait of real time, up to dearestWait.
// So each scale of waits gets a like share of the search.
const (
	cheapWait   = 25 * time.Microsecond
	dearestWait = 1024 * cheapWait
)

// aimWait chooses a duration. AimPlain keeps any number that is too large to be an everyday size.
func (m *blockMachine) aimWait(c machine.Choice) uint64 {
	const largestSize = 1 << 13
	r, n := rng.New(c.N, m.capacity), uint64(0)
	switch {
	case c.Aim == machine.AimPlain && c.N > largestSize, c.Aim == machine.AimTop:
		n = c.Shaped(uint64(longestWait))
	case c.Aim == machine.AimRecent && m.hints.lastWait > 0:
		n = m.hints.lastWait
	case c.Aim <= machine.AimShare:
		n = uint64(roundDurations[r.Intn(len(roundDurations))])
	default:
		n = r.Spread(uint64(time.Microsecond), uint64(longestWait))
	}
	n = m.target.timers.afford(c.Nudged(n, uint64(longestWait)), &r)
	m.hints.lastWait, m.hints.waitIsAimed = n, true
	return n
}

// roundDurations are those that people choose for a timeout.
var roundDurations = func() []time.Duration {
	all := []time.Duration{time.Microsecond, 100 * time.Microsecond, 50 * time.Millisecond, 100 * time.Millisecond, 500 * time.Millisecond, 6 * time.Hour, 12 * time.Hour, 7 * day}
	for _, unit := range []time.Duration{time.Millisecond, time.Second, time.Minute, time.Hour, day} {
		for _, n := range []int{1, 2, 3, 5, 10, 15, 30} {
			all = append(all, time.Duration(n)*unit)
		}
	}
	return all
}()

// A timerLoad is what the instances of a target have shown of their timers. Only where those are busy do the
// drawn steps depend on timing.
type timerLoad struct {
	cheap atomic.Uint64 // the virtual nanoseconds that pass in cheapWait, or 0 if any number does
}

func (l *timerLoad) learn(p waiting.Passage) {
	switch cheap := l.cheap.Load(); {
	case p.Speed > 0:
		l.cheap.Store(uint64(min(p.Speed*float64(cheapWait), float64(longestWait))) + 1)
	case cheap > 0 && uint64(p.Passed) >= 64*cheap && p.Took < 8*cheapWait: // the process may only have been delayed
		l.cheap.Store(2 * cheap)
	}
}

// afford shortens a wait to what the search has time for.
func (l *timerLoad) afford(n uint64, r *rng.Rand) uint64 {
	const most = uint64(dearestWait / cheapWait)
	if cheap := l.cheap.Load(); cheap > 0 {
		return min(n, cheap*(most/(1+r.Below(most))))
	}
	return n
}
