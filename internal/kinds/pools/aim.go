package pools

import (
	"math"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/mock"
	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/device/devicedef"
	"github.com/allocheck/allocheck/internal/kinds/pools/pooldef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// hints are what the machine remembers only so as to aim.
type hints struct {
	recent  [4]uint64   // sizes that were granted
	next    int         // index in recent
	refused uint64      // the last size that was refused
	freedAt int         // where in live the last freed block was
	last    script.Name // the block last given to Use
}

func (h *hints) granted(size uint64) {
	h.recent[h.next], h.next = size, (h.next+1)%len(h.recent)
}

// pick chooses one of n blocks, which stand oldest first. n is above 0.
func (h *hints) pick(c machine.Choice, n int) int {
	switch c.Aim {
	case machine.PickOldest:
		return 0
	case machine.PickAny:
		return int(c.N % uint64(n))
	case machine.PickAfter:
		return h.freedAt % n
	case machine.PickBefore:
		return (h.freedAt + n - 1) % n
	case machine.PickAlternate:
		return (h.freedAt + 1) % n
	}
	return n - 1
}

// poolCalls are the device calls that a pool has reason to make. AnyCall is listed most often, since a
// fault in it is sure to fire.
var poolCalls = [...]mock.Call{
	mock.AnyCall, mock.CallAlloc, mock.CallFree, mock.CallNewEvent, mock.CallRecord, mock.CallWait,
	mock.CallSynchronize, mock.CallClose, mock.AnyCall, mock.AnyCall,
}

// anyValue is the limit of an argument that Aim folds into a few values.
const anyValue = 1 << 16

func (m *poolMachine[B]) Verbs() []machine.Verb {
	limit, twoStreams := m.model.limit, []uint64{0, 1}
	verbs := []machine.Verb{
		{Op: pooldef.AllocOn, Flow: machine.Fills, Weight: 100, Max: machine.Limits{limit, anyValue}, Small: machine.Samples{{1, gpu.Align + 1, limit}, twoStreams}},
		{Op: blockdef.Alloc, Flow: machine.Fills, Weight: 30, Max: machine.Limits{limit}},
		{Op: blockdef.Free, Flow: machine.Drains, Weight: 70},
		{Op: pooldef.FreeOn, Flow: machine.Drains, Weight: 60, Max: machine.Limits{anyValue}, Small: machine.Samples{twoStreams}},
		{Op: pooldef.UseOn, Weight: 60, Max: machine.Limits{anyValue}, Small: machine.Samples{twoStreams}},
		{Op: blockdef.Refree, Weight: 6},
		{Op: pooldef.SyncOn, Weight: 4, Max: machine.Limits{anyValue}},
		{Op: pooldef.Trim, Weight: 6},
		{Op: pooldef.TrimCancelled, Weight: 2},
		{Op: commondef.Validate, Weight: 4},
	}
	if m.mock != nil {
		verbs = append(verbs, machine.Verb{Op: devicedef.FailNext, Weight: 20, Max: machine.Limits{anyValue, anyValue, anyValue}})
	}
	return verbs
}

func (m *poolMachine[B]) Pick(op script.Op, c machine.Choice) script.Name {
	from := m.live
	if op == blockdef.Refree {
		from, c.Aim = m.freed, machine.PickAny
	}
	if len(from) == 0 {
		return 0
	}
	if b := m.named[m.hints.last]; c.Aim == machine.PickSame && b != nil && !b.freed {
		return b.name
	}
	return from[m.hints.pick(c, len(from))].name
}

func (m *poolMachine[B]) Aim(s *script.Step, i int, c machine.Choice) uint64 {
	switch {
	case s.Op == devicedef.FailNext:
		return aimFault(i, c.N)
	case s.Op.ArgKind(i) == script.Size:
		return nudged(m.aimSize(c), c.Nudge)
	}
	return c.N % numStreams
}

// aimFault chooses CALL, NTH or STICKY. It makes few faults sticky, since one of those ends the run.
func aimFault(i int, n uint64) uint64 {
	switch i {
	case 0:
		return uint64(poolCalls[n%uint64(len(poolCalls))])
	case 1:
		return [...]uint64{1, 1, 1, 2, 1, 2, 1, 3}[n%8]
	}
	return n % 32 / 31
}

func (m *poolMachine[B]) aimSize(c machine.Choice) uint64 {
	switch c.Aim {
	case machine.AimTop:
		return [...]uint64{m.model.limit, math.MaxInt32 - gpu.Align, math.MaxInt - gpu.Align, math.MaxInt}[c.N%4]
	case machine.AimGap:
		size, skip := uint64(gpu.Align), int(c.N%8)
		for size = range m.model.holes() {
			if skip--; skip < 0 {
				break
			}
		}
		return size
	case machine.AimWidest:
		return m.model.stats().LargestHole
	case machine.AimRest:
		return m.model.room()
	case machine.AimRecent, machine.AimOwn:
		return m.hints.recent[c.N%uint64(len(m.hints.recent))]
	case machine.AimHalfRefused:
		return max(m.hints.refused/2, 1)
	}
	return c.Shaped(m.model.limit)
}

func nudged(size uint64, nudge uint8) uint64 {
	switch nudge {
	case 1:
		return min(size+1, math.MaxInt)
	case 2:
		return sat.Sub(size, 1)
	case 3:
		return min(size+gpu.Align, math.MaxInt)
	case 4:
		return sat.Sub(size, gpu.Align)
	}
	return size
}
