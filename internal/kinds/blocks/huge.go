package blocks

import (
	"math"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// Sizes around 2^31 and 2^32, for blocks that have bytes. One such block is live at a time, and only a few of
// its lines are touched. huge_trial.go decides whether the target touches no more.

const (
	leastHugeLimit = math.MaxInt32 // a lower MaxSize or capacity asks for no huge block
	mostHuge       = 1<<32 + mostMemory
	workOfHuge     = 64 << 10
)

func asksHuge(op script.Op) bool { return op == blockdef.AllocHuge || op == blockdef.ReallocHuge }

// mayAskHuge reports whether the promises and the size of an int leave room for huge blocks.
func (t *target) mayAskHuge() bool {
	p := &t.promises
	return math.MaxInt > mostHuge && !t.notGo && p.MaxSize >= leastHugeLimit && (!p.Bounded || p.MaxCapacity >= leastHugeLimit)
}

// largestHuge returns the largest size for the huge steps, or 0 if this instance needs none.
func (m *blockMachine) largestHuge() uint64 {
	most := min(m.p.MaxSize, mostHuge)
	if m.p.Bounded {
		most = min(most, m.capacity)
	}
	if !m.contents || most <= mostMemory {
		return 0
	}
	return most
}

func (m *blockMachine) isHuge(size uint64) bool { return size > mostMemory && m.hugeAllowed }

// requestHuge makes either step. It stays out of the history, so no repeat multiplies it.
func (m *blockMachine) requestHuge(s *script.Step) (machine.Outcome, *machine.Violation) {
	size := s.Args[0]
	if !m.hugeAllowed || m.hugeBytes > 0 || size > m.largestHuge() {
		return machine.Skipped, nil
	}
	// Realloc may copy all the room that a block has, and a small one may have taken over that of a huge one.
	if s.Op == blockdef.ReallocHuge && (!m.canRealloc || m.hadHuge) {
		return machine.Skipped, nil
	}
	if m.isHuge(size) {
		if !systemHasRoom(size) {
			m.env.Count(counterTooBig, 1)
			return machine.Skipped, nil
		}
		m.askingHuge = true
		defer func() { m.askingHuge = false }()
	}
	if s.Op == blockdef.ReallocHuge {
		return m.realloc(m.named(s.Name), size, 0)
	}
	m.recovery.blocksChanged() // teardown could not ask for it again
	return m.alloc(s.Name, size, 0)
}

// aimHuge chooses a size near one at which 32 bits overflow. AimPlain keeps one that is huge already.
func (m *blockMachine) aimHuge(c machine.Choice) uint64 {
	most := m.largestHuge()
	if c.Aim == machine.AimPlain && c.N > mostMemory && c.N <= most {
		return c.Nudged(c.N, most)
	}
	r := rng.New(c.N, m.capacity)
	edge := min([...]uint64{1 << 31, 1 << 32, 1 << 32, most}[r.Intn(4)], most)
	switch distance := r.Spread(1, 1<<16); r.Intn(4) {
	case 0:
		edge = sat.Sub(edge, distance)
	case 1:
		edge += distance
	}
	return min(m.nudge(edge, c), most)
}
