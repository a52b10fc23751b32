package clib

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"time"
	"unsafe"

	"github.com/allocheck/allocheck/internal/blocks"
	"github.com/allocheck/allocheck/internal/engine"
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
	env      *engine.Env
}

func openMeter(lib *library, o *order) (_ engine.Target, err error) {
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
		m.first.op = script.Alloc
	}
	return m, nil
}

func (*meter) Spec() (engine.Spec, error) { return engine.Spec{Marks: make([]engine.Mark, 1)}, nil }

func (m *meter) Open(env *engine.Env, _ script.Params) (engine.Machine, error) {
	runtime.LockOSThread()
	m.env = env
	return m, nil
}

func (*meter) Verbs() []engine.Verb                        { return []engine.Verb{{Op: script.Action}} }
func (*meter) Pick(script.Op, engine.Choice) script.Name   { return 0 }
func (*meter) Aim(*script.Step, int, engine.Choice) uint64 { return 0 }
func (*meter) Audit() *engine.Violation                    { return nil }
func (*meter) Wind() (script.Step, bool)                   { return script.Step{}, false }
func (*meter) Owed() int                                   { return 0 }
func (*meter) Abort()                                      {}

func (m *meter) Apply(next *script.Step) (engine.Outcome, *engine.Violation) {
	s := *next
	if s.Label == checkPass {
		return engine.Done, m.check()
	}
	m.time()
	return engine.Done, nil
}

func (m *meter) open() *plain {
	if m.arena == nil {
		return m.lib.plainMalloc()
	}
	_, p := m.arena.open(m.capacity)
	return p
}

// check runs the steps under the rules of ranges, and notes where each block went.
func (m *meter) check() *engine.Violation {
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
	promises := blocks.Promises{Bounded: true, AnyMemory: true, MaxAlign: 1 << 21, MaxSize: math.MaxUint}
	target := blocks.ForRanges(promises, func(uint64) (blocks.Ranges[block], error) { return watched, nil })
	machine, err := target.Open(new(engine.Env), script.Params{})
	if err != nil {
		panic(err) // the description is fixed, and sound
	}
	for i := range m.steps {
		r := &m.steps[i]
		m.first.address = uint64(i)
		m.env.Beat()
		outcome, v := apply(machine, p, r)
		if r.address, r.refused = offset, outcome != engine.Done && r.op != script.Free && r.size > 0; v != nil {
			return v
		}
		if r.refused {
			return m.conclude(machine, p)
		}
	}
	m.first.address = uint64(len(m.steps))
	return m.conclude(machine, p)
}

// conclude looks for damage that no step has shown.
func (m *meter) conclude(machine engine.Machine, p *plain) *engine.Violation {
	if v := machine.Audit(); v != nil || m.arena == nil {
		return v
	}
	m.arena.checkMargin(m.capacity)
	if p.validate != nil {
		if err := p.validate(); err != nil {
			return engine.RuleValidate.Broke("%v", err)
		}
	}
	return nil
}

// apply makes a step, with the nearest that the library has.
func apply(machine engine.Machine, p *plain, r *record) (engine.Outcome, *engine.Violation) {
	step := script.Step{Op: r.op, Name: r.name, Args: [script.MaxArgs]uint64{r.size, 1 << r.align}}
	if r.op == script.Realloc && p.realloc == nil {
		if _, v := machine.Apply(&script.Step{Op: script.Free, Name: r.name}); v != nil {
			return engine.Done, v
		}
		step.Op = script.Alloc
	}
	if r.op == script.Aligned && p.aligned == nil {
		step.Op = script.Alloc
	}
	return machine.Apply(&step)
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
		case r.op == script.Free:
			p.release(*at)
			*at = 0
		case r.op == script.Realloc && p.realloc != nil:
			*at = p.resize(*at, size)
		case r.op == script.Aligned && p.aligned != nil:
			*at = p.aligned(size, 1<<r.align)
		default:
			p.release(*at)
			*at = p.alloc(size)
		}
		if whole = whole && (*at != 0 || r.op == script.Free || r.size == 0); i%1024 == 0 {
			m.env.Beat()
		}
	}
	took = time.Since(start)
	for i, at := range held {
		p.release(at)
		held[i] = 0
	}
	return took, whole
}
