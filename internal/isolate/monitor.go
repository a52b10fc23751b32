package isolate

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

const (
	tickPeriod = 5 * time.Millisecond
	// Mapped memory that is never touched costs nothing, so its limit is this many times the cap. It
	// stops what the monitor cannot see, or not soon enough.
	mappedPerResident = 8
	// A recursion without end would fill the usual gigabyte of stack only after seconds.
	residentPerStack = 16
)

// A monitor is the child's heartbeat, and its cap on memory.
type monitor struct {
	shared   *journalData
	start    usage
	capacity uint64 // the most that an instance is opened with
	reserves bool
	limit    atomic.Uint64 // 0 until the first job
	gained   atomic.Uint64 // resident bytes since the start
}

// A usage is a process's private memory, in bytes.
type usage struct{ resident, mapped uint64 }

func startMonitor(shared *journalData, spec *machine.Spec, reserves bool) *monitor {
	m := &monitor{shared: shared, start: memoryUsage(), capacity: min(spec.Params[script.Capacity].Max, 1<<50), reserves: reserves}
	go func() {
		for range time.Tick(tickPeriod) {
			m.tick()
		}
	}()
	return m
}

func (m *monitor) setCap(limit uint64) {
	if m.limit.Swap(limit) == limit {
		return
	}
	debug.SetMaxStack(int(min(limit/residentPerStack, 1<<30)))
	if !m.reserves {
		limitMapped(2*m.start.mapped + mappedPerResident*limit + 2*m.capacity)
	}
}

func (m *monitor) tick() {
	m.shared.heartbeats.Add(1)
	now := memoryUsage().resident
	gained := sat.Sub(now, m.start.resident)
	m.gained.Store(gained)
	// The collector lets garbage grow as large as what the process began with.
	if limit := m.limit.Load(); limit > 0 && gained > limit+m.start.resident {
		m.shared.overCap.Store(limit)
		stacks := make([]byte, tailSize/2)
		_, _ = os.Stderr.Write(append([]byte("\n\n"), stacks[:runtime.Stack(stacks, true)]...)) // overCap reports it even without them
		exitNow()
	}
}

// Confine calls f while the process can map only so much more memory, where the system has such a
// limit. It is for a child whose Command says Reserves, which otherwise has none.
func Confine(more uint64, f func()) {
	limitMapped(memoryUsage().mapped + more)
	defer limitMapped(math.MaxUint64)
	f()
}
