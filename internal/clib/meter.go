package clib

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"time"
	"unsafe"

	"github.com/allocheck/allocheck/internal/kinds/blocks"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The labels of a meter's actions.
const (
	checkPass = "check"
	timePass  = "time"
)

// A meter is the child's side of Measure. It poses as a target, each of whose two actions is a pass
// over the spool, and so has the runner's watchdog and the parent's autopsy.
type meter struct {
	lib      *library
	arena    *arena // nil for a malloc family
	capacity int
	first    *record
	steps    []record
	env      *machine.Env
}

func openMeter(lib *library, o *order) (_ machine.Target, err error) {
	m := &meter{lib: lib, capacity: int(max(o.Capacity, 1))}
	if lib.inRegion() {
		if m.arena, err = newArena(lib, max(o.Capacity, 1), 1<<21); err != nil {
			return nil, err
		}
	}
	file, err := os.OpenFile(o.Spool, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	spool, err := mapFile(file, int(info.Size()))
	if err != nil {
		return nil, fmt.Errorf("cannot map %s: %w", o.Spool, err)
	}
	// Sound because the mapping is page-aligned, and the parent filled it with records.
	all := unsafe.Slice((*record)(unsafe.Pointer(&spool[0])), len(spool)/recordSize)
	if m.first, m.steps = &all[0], all[1:]; lib.inRegion() {
		m.first.op = blockdef.Alloc
	}
	return m, nil
}

func (*meter) Spec() (machine.Spec, error) {
	return machine.Spec{Counters: make([]machine.Counter, 1)}, nil
}

func (m *meter) Open(env *machine.Env, _ script.Params) (machine.Machine, error) {
	runtime.LockOSThread()
	m.env = env
	return m, nil
}

func (*meter) Verbs() []machine.Verb                        { return []machine.Verb{{Op: commondef.Action}} }
func (*meter) Pick(script.Op, machine.Choice) script.Name   { return 0 }
func (*meter) Aim(*script.Step, int, machine.Choice) uint64 { return 0 }
func (*meter) Audit() *machine.Violation                    { return nil }
func (*meter) NextTeardownStep() (script.Step, bool)        { return script.Step{}, false }
func (*meter) TeardownSteps() int                           { return 0 }
func (*meter) Abort()                                       {}

func (m *meter) Apply(next *script.Step) (machine.Outcome, *machine.Violation) {
	s := *next
	if s.Label == checkPass {
		return machine.Done, m.check()
	}
	m.time()
	return machine.Done, nil
}

func (m *meter) open() *plain {
	if m.arena == nil {
		return m.lib.plainMalloc()
	}
	_, p := m.arena.open(m.capacity)
	return p
}

// check runs the steps under the rules of ranges, and notes where each block went.
func (m *meter) check() *machine.Violation {
	p := m.open()
	ranges, offset := p.ranges(), uint64(0)
	// Blocks are located as they are granted, and again in sweeps, so the calls themselves are watched.
	watch := func(b block, err error) (block, error) {
		if offset = ranges.Offset(b); m.arena == nil && b.size > 0 {
			if v := judgeAlignment("it", b.at, b.size); v != nil {
				v.Advice = "" // a trace takes no promises
				panic(v)
			}
		}
		return b, err
	}
	watched := ranges
	watched.Alloc = func(size uint64) (block, error) { return watch(ranges.Alloc(size)) }
	watched.AllocAligned = func(size, align uint64) (block, error) { return watch(ranges.AllocAligned(size, align)) }
	watched.Realloc = func(b block, size uint64) (block, error) { return watch(ranges.Realloc(b, size)) }
	watched.Free = func(b block) error {
		p.release(b.at)
		return nil
	}
	promises := blocks.Promises{Bounded: true, MaxAlign: 1 << 21, MaxSize: math.MaxUint}
	target := blocks.ForTrace(promises, func(uint64) (blocks.Ranges[block], error) { return watched, nil })
	heap, err := target.Open(new(machine.Env), script.Params{})
	if err != nil {
		panic(err) // the description is fixed, and sound
	}
	for i := range m.steps {
		r := &m.steps[i]
		m.first.address = uint64(i)
		m.env.Heartbeat()
		outcome, v := apply(heap, p, r)
		if r.address, r.refused = offset, outcome != machine.Done && r.op != blockdef.Free && r.size > 0; v != nil {
			return v
		}
		if r.refused {
			return m.conclude(heap, p)
		}
	}
	m.first.address = uint64(len(m.steps))
	return m.conclude(heap, p)
}

// conclude looks for damage that no step has shown.
func (m *meter) conclude(heap machine.Machine, p *plain) *machine.Violation {
	if v := heap.Audit(); v != nil || m.arena == nil {
		return v
	}
	m.arena.checkMargin(m.capacity)
	if p.validate != nil {
		if err := p.validate(); err != nil {
			return commondef.RuleValidate.Broke("%v", err)
		}
	}
	return nil
}

// apply makes a step, with the nearest that the library has.
func apply(heap machine.Machine, p *plain, r *record) (machine.Outcome, *machine.Violation) {
	step := script.Step{Op: r.op, Name: r.name, Args: [script.MaxArgs]uint64{r.size, 1 << r.align}}
	if r.op == blockdef.Realloc && p.realloc == nil {
		if _, v := heap.Apply(&script.Step{Op: blockdef.Free, Name: r.name}); v != nil {
			return machine.Done, v
		}
		step.Op = blockdef.Alloc
	}
	if r.op == blockdef.Aligned && p.aligned == nil {
		step.Op = blockdef.Alloc
	}
	return heap.Apply(&step)
}

// time takes the best of a few passes. A call into C costs more than most allocators do, so passes
// that call an empty function in their place are timed too.
func (m *meter) time() {
	const passes, enough = 5, 2 * time.Second
	nothing := systemFunction("labs")
	empty := (&library{malloc: nothing, alignedAlloc: nothing, realloc: nothing, free: nothing}).plainMalloc()
	var top script.Name
	for i := range m.steps {
		if top = max(top, m.steps[i].name); m.steps[i].refused {
			m.steps = m.steps[:i]
			break
		}
	}
	held := make([]uintptr, int(top)+1)
	best, overhead := time.Duration(math.MaxInt64), time.Duration(math.MaxInt64)
	for pass, start := 0, time.Now(); pass < passes && time.Since(start) < enough; pass++ {
		took, whole := m.replay(m.open(), held)
		if !whole && pass > 0 {
			break // it does not reuse memory, and has run out
		}
		idle, _ := m.replay(empty, held)
		best, overhead = min(best, took), min(overhead, idle)
	}
	m.first.size = math.Float64bits(float64(max(best-overhead, 0)) / float64(max(len(m.steps), 1)))
}

// replay times the steps, and reports whether all were granted.
func (m *meter) replay(p *plain, held []uintptr) (took time.Duration, whole bool) {
	whole = true
	start := time.Now()
	for i := range m.steps {
		r, at := &m.steps[i], &held[m.steps[i].name]
		switch size := uintptr(r.size); {
		case r.op == blockdef.Free:
			p.release(*at)
			*at = 0
		case r.op == blockdef.Realloc && p.realloc != nil:
			*at = p.resize(*at, size)
		case r.op == blockdef.Aligned && p.aligned != nil:
			*at = p.aligned(size, 1<<r.align)
		default:
			p.release(*at)
			*at = p.alloc(size)
		}
		if whole = whole && (*at != 0 || r.op == blockdef.Free || r.size == 0); i%1024 == 0 {
			m.env.Heartbeat()
		}
	}
	took = time.Since(start)
	for i, at := range held {
		p.release(at)
		held[i] = 0
	}
	return took, whole
}
