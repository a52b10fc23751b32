package pools

import (
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/batches/batchdef"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/pools/pooldef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

func (m *userMachine) Verbs() []machine.Verb {
	sizes, streams := []uint64{1, gpu.Align + 1}, []uint64{0, 1, 2}
	verbs := []machine.Verb{
		{Op: pooldef.AllocOn, Flow: machine.Fills, Weight: 100, Max: machine.Limits{maxLimit, anyValue}, Small: machine.Samples{sizes, streams[1:]}},
		{Op: blockdef.Alloc, Flow: machine.Fills, Weight: 20, Max: machine.Limits{maxLimit}, Small: machine.Samples{sizes}},
		{Op: pooldef.AllocOOM, Weight: 12, Max: machine.Limits{maxLimit, anyValue, anyValue}, Small: machine.Samples{sizes[1:], {0}, {1, mostRefusals}}},
		{Op: blockdef.Free, Flow: machine.Drains, Weight: 120},
		{Op: pooldef.SyncOn, Weight: 6, Max: machine.Limits{anyValue}, Small: machine.Samples{{0}}},
		{Op: batchdef.Elapse, Weight: 8, Max: machine.Limits{anyValue}},
	}
	if m.pool.Use != nil {
		verbs = append(verbs, machine.Verb{Op: pooldef.UseOn, Weight: 60, Max: machine.Limits{anyValue}, Small: machine.Samples{streams}})
	}
	if m.pool.Trim != nil {
		verbs = append(verbs, machine.Verb{Op: pooldef.Trim, Weight: 8})
	}
	if m.pool.Validate != nil {
		verbs = append(verbs, machine.Verb{Op: commondef.Validate, Weight: 8})
	}
	return verbs
}

func (m *userMachine) Pick(_ script.Op, c machine.Choice) script.Name {
	switch {
	case len(m.live) == 0:
		return 0
	case c.Aim == machine.PickSame && m.named[m.hints.last] != nil:
		return m.hints.last
	}
	return m.live[m.hints.pick(c, len(m.live))].name
}

func (m *userMachine) Aim(s *script.Step, i int, c machine.Choice) uint64 {
	switch kind := s.Op.ArgKind(i); {
	case kind == script.Size:
		return max(nudged(m.aimSize(c), c.Nudge), 1)
	case s.Op == pooldef.AllocOOM && kind == script.Count: // a retry may succeed, or none does
		return [...]uint64{1, 1, 2, mostRefusals}[rng.Hash(c.N)%4]
	case kind == script.Count:
		return 1 + c.N%8
	case i > 0:
		// A run that repeats a few sizes repeats their streams too, and reuse by another stream needs
		// the same size on two. So the stream also moves on with the blocks granted and freed.
		return (c.N + rng.Hash(uint64(len(m.live)+m.hints.next))*(c.N&1)) % numStreams
	}
	return c.N % numStreams
}

// aimSize goes by the blocks that were freed, since the pool's holes are not known.
func (m *userMachine) aimSize(c machine.Choice) uint64 {
	freed := func(back uint64) uint64 { return uint64(m.freed[len(m.freed)-1-int(back%uint64(len(m.freed)))].size) }
	switch {
	case c.Aim == machine.AimTop:
		return [...]uint64{maxLimit, 2 * maxLimit, 4 * maxLimit, mockMemory + gpu.Align + 1}[c.N%4]
	case c.Aim == machine.AimHalfRefused:
		return min(m.hints.refused/2, maxLimit)
	case c.Aim == machine.AimGap && len(m.freed) > 0:
		return freed(c.N)
	case c.Aim == machine.AimWidest && len(m.freed) > 0: // two holes that may have merged
		return min(rounded(freed(0))+rounded(freed(c.N)), maxLimit)
	case c.Aim == machine.AimRest && len(m.freed) > 0: // a part of one
		return freed(c.N/2) / 2
	case c.Aim > machine.AimTop:
		return m.hints.recent[c.N%uint64(len(m.hints.recent))]
	}
	return c.Shaped(maxLimit)
}
