package clib

import (
	"errors"
	"math"
	"math/bits"
	"runtime"
	"slices"

	"github.com/allocheck/allocheck/internal/isolate"
	"github.com/allocheck/allocheck/internal/kinds/blocks"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/malloc/mallocdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

const (
	defaultMaxSize  = 1 << 20
	defaultMaxAlign = 1 << 16 // past a page, where a block straight from mmap is no longer aligned enough
	// A request above MaxSize is huge. If it is granted, the machine for heaps is shown only a window
	// at the start of the block, which is then given back at once.
	hugeWindow = 4096
	mostFilled = 65 << 20 // a library may write to all of a block, and this much is soon done
	mostMapped = 1 << 30
	impossible = 1 << 48 // no process has so much
)

// A mallocTarget is a malloc family. It is the machine for heaps, with a layer on top that adds the
// steps and rules which only C has. It has one heap, so one instance is open at a time.
type mallocTarget struct {
	lib   *library
	heaps machine.Target
	p     blocks.Promises
	huge  bool // requests above MaxSize are made too
	m     mallocMachine
}

func newMallocTarget(lib *library, o *Options) (machine.Target, error) {
	t := &mallocTarget{lib: lib, p: o.promises(true), huge: o.Promises.MaxSize == 0 && !o.NeverRefuses}
	p := &t.p
	if p.Fit != blocks.NoFit || p.MinCapacity|p.MaxCapacity|p.Granule|p.Overhead|p.MinHole != 0 {
		return nil, errors.New("the promises about capacity, fit, granule, overhead and holes need an allocator in a region, and this is a malloc family")
	}
	if p.MaxSize == 0 {
		p.MaxSize = defaultMaxSize
	}
	if p.MaxAlign == 0 {
		p.MaxAlign = defaultMaxAlign
	}
	if o.NoUsableSize {
		lib.usableSize = 0
	}
	p.MinCapacity, p.MaxCapacity, p.OwnsCap = math.MaxInt/2, math.MaxInt/2, lib.usableSize != 0
	t.heaps = blocks.ForHeap(*p, func(int) (blocks.Heap, error) { return t.m.heap(), nil })
	return t, nil
}

func (t *mallocTarget) Spec() (machine.Spec, error) {
	spec, err := t.heaps.Spec()
	counters := slices.Clone(spec.Counters)
	for i, c := range counters {
		if c.Promise == blockdef.PromiseBounded { // it may refuse, but it has no capacity to reach
			counters[i].Never = ""
		}
	}
	return machine.Spec{Counters: counters}, err
}

func (t *mallocTarget) Open(env *machine.Env, _ script.Params) (machine.Machine, error) {
	runtime.LockOSThread() // allocators keep caches by thread, and a script must meet the same one again
	m := &t.m
	*m = mallocMachine{mallocTarget: t, env: env, verbs: m.verbs[:0]}
	var err error
	if m.Machine, err = t.heaps.Open(env, script.Params{script.Capacity: t.p.MaxCapacity}); err != nil {
		return nil, err
	}
	m.listVerbs()
	return m, nil
}

type mallocMachine struct {
	machine.Machine
	*mallocTarget
	env   *machine.Env
	verbs []machine.Verb
	warm  bool        // this run has been granted a block
	step  script.Step // the one in hand, which says what function the machine for heaps has called
	known script.Step // what that machine is handed; a local one would be allocated at every step
}

func (m *mallocMachine) has(op script.Op) bool {
	switch op {
	case blockdef.Aligned:
		return m.lib.alignedAlloc != 0
	case mallocdef.Calloc:
		return m.lib.calloc != 0
	case mallocdef.PosixMemalign:
		return m.lib.posixMemalign != 0
	case mallocdef.ReallocNull:
		return m.lib.realloc != 0
	case mallocdef.FreeNull:
		return m.lib.free != 0
	}
	return true
}

func (m *mallocMachine) listVerbs() {
	type small = [script.MaxArgs][]uint64
	sizes := []uint64{0, 1, 24, 1000, math.MaxUint64}
	for _, v := range m.Machine.Verbs() {
		if v.Op != commondef.Race {
			v.Small = small{sizes, {32}}
		}
		m.verbs = append(m.verbs, v)
	}
	most := m.verbs[0].Max[0]
	m.verbs = append(m.verbs,
		machine.Verb{Op: mallocdef.Calloc, Flow: machine.Fills, Weight: 50, Max: [script.MaxArgs]uint64{most, math.MaxUint32}, Small: small{{1, 1 << 63}, {24, 1000}}},
		machine.Verb{Op: mallocdef.PosixMemalign, Flow: machine.Fills, Weight: 30, Max: [script.MaxArgs]uint64{most, math.MaxUint32}, Small: small{sizes[2:], {32, 24}}},
		machine.Verb{Op: mallocdef.ReallocNull, Flow: machine.Fills, Weight: 8, Max: [script.MaxArgs]uint64{most}, Small: small{sizes[2:3]}},
		machine.Verb{Op: mallocdef.FreeNull, Weight: 2})
	m.verbs = slices.DeleteFunc(m.verbs, func(v machine.Verb) bool { return !m.has(v.Op) })
}

func (m *mallocMachine) Verbs() []machine.Verb { return m.verbs }

// total returns the bytes that a step asks for, or the top of the type if they overflow it.
func total(s script.Step) uint64 {
	if s.Op != mallocdef.Calloc {
		return s.Args[0]
	}
	if high, low := bits.Mul64(s.Args[0], s.Args[1]); high == 0 {
		return low
	}
	return math.MaxUint64
}

// Apply hands a step to the machine for heaps, as the nearest one that it knows.
func (m *mallocMachine) Apply(next *script.Step) (outcome machine.Outcome, v *machine.Violation) {
	s := *next
	if !m.has(s.Op) || max(s.Args[0], s.Args[1]) > math.MaxUint {
		return machine.Skipped, nil
	}
	m.step = s
	known := s
	switch s.Op {
	case mallocdef.FreeNull:
		m.lib.free.call(0)
		return machine.Done, nil
	case mallocdef.Calloc, mallocdef.ReallocNull:
		known = script.Step{Op: blockdef.Alloc, Name: s.Name, Args: [script.MaxArgs]uint64{total(s)}}
	case mallocdef.PosixMemalign:
		if known.Op = blockdef.Aligned; !suitsPosix(s.Args[1]) {
			return m.askBadAlignment(s.Args[0], s.Args[1])
		}
	}
	switch size := known.Args[0]; {
	case s.Op == commondef.Race:
		outcome, v = m.race(s)
	case size <= m.p.MaxSize:
		m.known = known
		outcome, v = m.Machine.Apply(&m.known)
	case !m.huge:
	case !isRisky(size):
		outcome, v = m.applyHuge(known)
	case s.Op != mallocdef.Calloc && m.warm:
		isolate.Confine(mostMapped, func() { outcome, v = m.applyHuge(known) })
	}
	m.warm = m.warm || outcome == machine.Done && s.Op.Role() == script.Defines && known.Args[0] > 0
	return outcome, inTermsOfC(v)
}

// isRisky reports whether a size is one that a library may get from the system, and then take
// seconds to fill. Such a request is made while the system would refuse, and so not as the first:
// that is when a library reserves its address space.
func isRisky(size uint64) bool { return size > mostFilled && size < impossible }

// race makes the step count for several. Threads collide less often through the cost of a call into
// C, and each try at a script has paid for a new process.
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

func (m *mallocMachine) applyHuge(s script.Step) (machine.Outcome, *machine.Violation) {
	s.Args[0] = hugeWindow
	outcome, v := m.Machine.Apply(&s)
	if outcome == machine.Done && v == nil {
		m.env.AddWork(1 << 16) // system calls and page faults
		_, v = m.Machine.Apply(&script.Step{Op: blockdef.Free, Name: s.Name})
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
