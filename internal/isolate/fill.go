package isolate

import (
	"math"
	"sync"
	"time"

	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/machine"
)

// A correct allocator may write to every byte of a huge block, as debugging ones do, and that can take
// longer than a step may and more memory than the cap. The monitor tells it from a hang or a leak by
// the process's memory, which grows with the block and no further.

const (
	// Less growth than this is no sign of work, since the Go runtime causes some.
	leastProgress = 128 << 10
	// A block that is resident can be written again with no sign at all, at this many bytes a second or more.
	slowestRewrite = 64 << 20
	// What a fill may gain beside twice its block.
	fillSlack = 64 << 20
)

// A fill is a call in which the target may write to all of a block.
type fill struct {
	size    uint64
	timeout time.Duration
	before  uint64 // the resident memory gained when the call began

	gained    uint64        // since then, as of the last growth
	lastWork  time.Time     // when it last seemed to be at work
	elapsed   time.Duration // in the monitor's ticks, so that time spent suspended does not count
	rewriting time.Duration // the ticks that have been put down to writing the block again
}

// A fillState is what a fill is seen to be doing.
type fillState int

const (
	fillIdle fillState = iota
	fillWorking
	fillTooSlow // it is still at work after the timeout, and might be for hours
)

// observe takes in one tick. now.resident counts from the start of the process.
func (f *fill) observe(at time.Time, now usage) fillState {
	f.elapsed += tickPeriod
	gained := sat.Sub(now.resident, f.before)
	switch {
	case now.addressSpace != 0 && now.addressSpace < f.size, gained > sat.Add(sat.Mul(2, f.size), fillSlack):
		f.gained = 0 // whatever takes the memory, it is not the block
	case gained >= f.gained+leastProgress:
		// Reporting a hang takes memory too, so growth after so long a pause begins the count again.
		if at.Sub(f.lastWork) > f.timeout*3/4 {
			f.elapsed = 0
		}
		if f.gained, f.lastWork = gained, at; f.elapsed > f.timeout {
			return fillTooSlow
		}
		return fillWorking
	case now.resident >= f.size && f.rewriting.Seconds() < float64(f.size)/slowestRewrite:
		f.rewriting, f.lastWork = f.rewriting+tickPeriod, at
		return fillWorking
	}
	return fillIdle
}

// fills is the monitor's account of the calls of MayFill.
type fills struct {
	mu      sync.Mutex // guards the rest
	current *fill
	env     *machine.Env // that of current
	earlier uint64       // the resident memory that the fills which have ended left behind
}

// tick reports whether the run must be cut short, and how much memory the fills before it have left behind.
func (all *fills) tick(at time.Time, now usage, overCap bool) (cutShort bool, earlier uint64) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if f := all.current; f != nil {
		state := f.observe(at, now)
		if state == fillWorking {
			all.env.Heartbeat()
		}
		cutShort = state == fillTooSlow || overCap && f.gained > 0
	}
	return cutShort, all.earlier
}

func (all *fills) begin(env *machine.Env, size uint64, now usage) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.current, all.env = &fill{size: size, timeout: env.Timeout, before: now.resident}, env
}

func (all *fills) end(now usage) {
	all.mu.Lock()
	defer all.mu.Unlock()
	f := all.current
	all.earlier += min(f.size, sat.Sub(now.resident, f.before))
	all.current, all.env = nil, nil
}

// MayFill calls f, in which the target may write to all of a block of size bytes. While it does, the call
// is no hang. If that outlasts the timeout or passes the cap on memory, the run ends there without a
// violation, and is counted by Command.CutShort.
//
// Meanwhile the process can map only mostMapped more bytes, where the system has such a limit. So it is
// for a child whose Command says Reserves, which otherwise has none.
func MayFill(env *machine.Env, size, mostMapped uint64, f func()) {
	m := childMonitor
	now := m.usage()
	m.fills.begin(env, size, now)
	m.shared.confined.Store(true)
	limitMapped(now.mapped + mostMapped)
	defer func() {
		limitMapped(math.MaxUint64)
		m.shared.confined.Store(false)
		m.fills.end(m.usage())
	}()
	f()
}
