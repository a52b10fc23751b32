package isolate

import (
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
	fills    fills
}

// childMonitor is the one monitor of a child.
var childMonitor *monitor

// A usage is a process's memory, in bytes. What the system does not tell is 0.
type usage struct {
	resident     uint64
	mapped       uint64 // private and writable
	addressSpace uint64 // all that it has mapped
}

func startMonitor(shared *journalData, spec *machine.Spec, reserves bool) *monitor {
	m := &monitor{shared: shared, start: memoryUsage(), capacity: min(spec.Params[script.Capacity].Max, 1<<50), reserves: reserves}
	childMonitor = m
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

// usage returns the process's memory, of which the resident part counts from the start.
func (m *monitor) usage() usage {
	now := memoryUsage()
	now.resident = sat.Sub(now.resident, m.start.resident)
	return now
}

func (m *monitor) tick() {
	m.shared.heartbeats.Add(1)
	now := m.usage()
	m.gained.Store(now.resident)
	// The collector lets garbage grow as large as what the process began with.
	limit, excess := m.limit.Load(), uint64(0)
	if limit > 0 {
		excess = sat.Sub(now.resident, limit+m.start.resident)
	}
	switch cutShort, filled := m.fills.tick(time.Now(), now, excess > 0); {
	case cutShort:
		m.shared.cutShort.Store(true)
		exitNow()
	case excess > min(filled, limit): // a target may keep the huge blocks that it was made to fill
		m.shared.overCap.Store(limit)
		stacks := make([]byte, tailSize/2)
		_, _ = os.Stderr.Write(append([]byte("\n\n"), stacks[:runtime.Stack(stacks, true)]...)) // overCap reports it even without them
		exitNow()
	}
}
