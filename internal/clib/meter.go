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
	"github.com/allocheck/allocheck/internal/kinds/malloc"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The labels of a meter's actions.
const (
	checkPass = "check"
	timePass  = "time"
)

// A meter is the child's side of Measure. It is a target with two actions, each of which is a pass
// over the step file, so that a hang or a crash is reported as for any target.
type meter struct {
	lib      *library
	region   *regionMemory // nil for a malloc family
	capacity int
	header   *record
	steps    []record
	env      *machine.Env
}

func openMeter(lib *library, o *childArgs) (_ machine.Target, err error) {
	m := &meter{lib: lib, capacity: int(max(o.Capacity, 1))}
	if lib.inRegion() {
		if m.region, err = newRegionMemory(lib, max(o.Capacity, 1), 1<<21); err != nil {
			return nil, err
		}
	}
	file, err := os.OpenFile(o.StepFile, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	mapped, err := mapFile(file, int(info.Size()))
	if err != nil {
		return nil, fmt.Errorf("cannot map %s: %w", o.StepFile, err)
	}
	// Sound because the mapping is page-aligned, and the parent filled it with records.
	all := unsafe.Slice((*record)(unsafe.Pointer(&mapped[0])), len(mapped)/recordSize)
	if m.header, m.steps = &all[0], all[1:]; lib.inRegion() {
		m.header.op = blockdef.Alloc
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

func (m *meter) Apply(s *script.Step) (machine.Outcome, *machine.Violation) {
	if s.Label == checkPass {
		return machine.Done, m.check()
	}
	m.time()
	return machine.Done, nil
}

func (m *meter) open() *allocator {
	if m.region == nil {
		return m.lib.mallocAllocator()
	}
	_, a := m.region.open(m.capacity)
	return a
}

// check runs the steps under the rules of ranges, and notes where each block went.
func (m *meter) check() *machine.Violation {
	a := m.open()
	ranges, offset := a.ranges(), uint64(0)
	// Blocks are located as they are granted, and again in audits, so each offset is taken from the call itself.
	watch := func(b block, err error) (block, error) {
		if offset = ranges.Offset(b); m.region == nil && b.size > 0 {
			if v := malloc.JudgeAlignment("it", b.at, b.size); v != nil {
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
		a.release(b.at)
		return nil
	}
	// An audit of millions of blocks is no hang, and locates each of them.
	watched.Offset = func(b block) uint64 {
		m.env.Heartbeat()
		return ranges.Offset(b)
	}
	promises := blocks.Promises{Bounded: true, MaxAlign: 1 << 21, MaxSize: math.MaxUint}
	target := blocks.ForTrace(promises, func(uint64) (blocks.Ranges[block], error) { return watched, nil })
	heap, err := target.Open(new(machine.Env), script.Params{})
	if err != nil {
		panic(err) // the description is fixed, and sound
	}
	for i := range m.steps {
		r := &m.steps[i]
		m.header.address = uint64(i)
		m.env.Heartbeat()
		outcome, v := apply(heap, a, r)
		if r.address, r.refused = offset, outcome != machine.Done && r.op != blockdef.Free && r.size > 0; v != nil {
			return v
		}
		if r.refused {
			return m.finalCheck(heap, a)
		}
	}
	m.header.address = uint64(len(m.steps))
	return m.finalCheck(heap, a)
}

// finalCheck looks for damage that no step has shown.
func (m *meter) finalCheck(heap machine.Machine, a *allocator) *machine.Violation {
	if v := heap.Audit(); v != nil || m.region == nil {
		return v
	}
	m.region.checkMargin(m.capacity)
	if a.validate != nil {
		if err := a.validate(); err != nil {
			return commondef.RuleValidate.Broke("%v", err)
		}
	}
	return nil
}

// apply makes a step, or the nearest to it that the library has.
func apply(heap machine.Machine, a *allocator, r *record) (machine.Outcome, *machine.Violation) {
	step := script.Step{Op: r.op, Name: r.name, Args: [script.MaxArgs]uint64{r.size, 1 << r.align}}
	if r.op == blockdef.Realloc && a.realloc == nil {
		if _, v := heap.Apply(&script.Step{Op: blockdef.Free, Name: r.name}); v != nil {
			return machine.Done, v
		}
		step.Op = blockdef.Alloc
	}
	if r.op == blockdef.Aligned && a.aligned == nil {
		step.Op = blockdef.Alloc
	}
	return heap.Apply(&step)
}

// time takes the best of a few passes. A call into C costs more than most allocators do, so passes
// that call an empty function in their place are timed too.
func (m *meter) time() {
	const passes, enough = 5, 2 * time.Second
	nothing := systemFunction("labs")
	empty := (&library{malloc: nothing, alignedAlloc: nothing, realloc: nothing, free: nothing}).mallocAllocator()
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
	m.header.size = math.Float64bits(float64(max(best-overhead, 0)) / float64(max(len(m.steps), 1)))
}

// replay times the steps, and reports whether all were granted.
func (m *meter) replay(a *allocator, held []uintptr) (took time.Duration, whole bool) {
	whole = true
	start := time.Now()
	for i := range m.steps {
		r, at := &m.steps[i], &held[m.steps[i].name]
		switch size := uintptr(r.size); {
		case r.op == blockdef.Free:
			a.release(*at)
			*at = 0
		case r.op == blockdef.Realloc && a.realloc != nil:
			*at = a.resize(*at, size)
		case r.op == blockdef.Aligned && a.aligned != nil:
			*at = a.aligned(size, 1<<r.align)
		default:
			a.release(*at)
			*at = a.alloc(size)
		}
		if whole = whole && (*at != 0 || r.op == blockdef.Free || r.size == 0); i%1024 == 0 {
			m.env.Heartbeat()
		}
	}
	took = time.Since(start)
	for i, at := range held {
		a.release(at)
		if held[i] = 0; i%1024 == 0 {
			m.env.Heartbeat()
		}
	}
	return took, whole
}
