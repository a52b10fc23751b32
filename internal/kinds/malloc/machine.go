package malloc

import (
	"math"
	"slices"

	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/malloc/mallocdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A mallocMachine is one run on a malloc family.
type mallocMachine struct {
	machine.Machine // for heaps; it calls the library through the functions of calls.go
	*target
	env      *machine.Env
	verbs    []machine.Verb
	step     script.Step // the one in progress, which says what C function a call stands for
	heapStep script.Step // what the machine for heaps is handed; a local one would be allocated at every step
}

// has reports whether the library has the function for a step.
func (m *mallocMachine) has(op script.Op) bool {
	switch op {
	case blockdef.Aligned:
		return m.lib.AlignedAlloc != nil
	case mallocdef.Calloc:
		return m.lib.Calloc != nil
	case mallocdef.PosixMemalign:
		return m.lib.PosixMemalign != nil
	case mallocdef.ReallocNull:
		return m.lib.Realloc != nil
	case mallocdef.FreeNull:
		return m.lib.Free != nil
	}
	return true
}

func (m *mallocMachine) listVerbs() {
	sizes := []uint64{0, 1, 24, 1000, math.MaxUint64}
	for _, v := range m.Machine.Verbs() {
		if v.Op != commondef.Race {
			v.Small = machine.Samples{sizes, {32}}
		}
		m.verbs = append(m.verbs, v)
	}
	most := m.verbs[0].Max[0]
	m.verbs = append(m.verbs,
		machine.Verb{
			Op: mallocdef.Calloc, Flow: machine.Fills, Weight: 50,
			Max: machine.Limits{most, math.MaxUint32}, Small: machine.Samples{{1, 1 << 63}, {24, 1000}},
		},
		machine.Verb{
			Op: mallocdef.PosixMemalign, Flow: machine.Fills, Weight: 30,
			Max: machine.Limits{most, math.MaxUint32}, Small: machine.Samples{sizes[2:], {32, 24}},
		},
		machine.Verb{
			Op: mallocdef.ReallocNull, Flow: machine.Fills, Weight: 8,
			Max: machine.Limits{most}, Small: machine.Samples{sizes[2:3]},
		},
		machine.Verb{Op: mallocdef.FreeNull, Weight: 2})
	m.verbs = slices.DeleteFunc(m.verbs, func(v machine.Verb) bool { return !m.has(v.Op) })
}

func (m *mallocMachine) Verbs() []machine.Verb { return m.verbs }

// requestedSize returns the bytes that a step asks for, or the top of the type if they overflow it.
func requestedSize(s script.Step) uint64 {
	if s.Op != mallocdef.Calloc {
		return s.Args[0]
	}
	return sat.Mul(s.Args[0], s.Args[1])
}

// Apply hands a step to the machine for heaps, as the nearest one that it knows.
func (m *mallocMachine) Apply(next *script.Step) (outcome machine.Outcome, v *machine.Violation) {
	s := *next
	if !m.has(s.Op) || max(s.Args[0], s.Args[1]) > math.MaxUint {
		return machine.Skipped, nil
	}
	m.step = s
	heapStep := s
	switch s.Op {
	case mallocdef.FreeNull:
		m.lib.Free(0)
		return machine.Done, nil
	case mallocdef.Calloc, mallocdef.ReallocNull:
		heapStep = script.Step{Op: blockdef.Alloc, Name: s.Name, Args: [script.MaxArgs]uint64{requestedSize(s)}}
	case mallocdef.PosixMemalign:
		if heapStep.Op = blockdef.Aligned; !isPosixAlignment(s.Args[1]) {
			return m.requestBadAlignment(s.Args[0], s.Args[1])
		}
	}
	switch {
	case s.Op == commondef.Race:
		outcome, v = m.race(s)
	case heapStep.Args[0] <= m.p.MaxSize:
		m.heapStep = heapStep
		outcome, v = m.Machine.Apply(&m.heapStep)
	case m.huge:
		outcome, v = m.applyHuge(heapStep)
	}
	m.started = m.started || outcome == machine.Done && s.Op.Role() == script.Defines && heapStep.Args[0] > 0
	return outcome, inTermsOfC(v)
}

// race repeats a race with the seeds that follow its own. A call into C is slow, so threads collide
// less often than in Go, and each try at a script has already cost a new process.
func (m *mallocMachine) race(s script.Step) (machine.Outcome, *machine.Violation) {
	const mostTimes, enoughRounds = 8, 128
	times := min(mostTimes, enoughRounds/max(s.Args[1], 1))
	outcome, v := m.Machine.Apply(&s)
	for again := uint64(1); again < times && v == nil; again++ {
		s.Args[2]++ // the seed
		_, v = m.Machine.Apply(&s)
	}
	return outcome, v
}

func (m *mallocMachine) Audit() *machine.Violation { return inTermsOfC(m.Machine.Audit()) }

// inTermsOfC rewords advice that names a promise which the user never made.
func inTermsOfC(v *machine.Violation) *machine.Violation {
	if v == nil {
		return nil
	}
	switch v.Promise {
	case blockdef.PromiseOwnsCap:
		v.Advice = "The blocks are as long as malloc_usable_size says. --usable-size=false leaves it out."
	case blockdef.PromiseConcurrent:
		v.Advice = "C requires malloc to be safe for threads. --concurrent=false checks it from one."
	}
	return v
}
