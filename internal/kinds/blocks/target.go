package blocks

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/allocheck/allocheck/internal/base/addr"
	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A Heap is one instance of an allocator that hands out memory. A nil field is an operation that
// it lacks.
type Heap struct {
	Alloc        func(size int) ([]byte, error) // required
	AllocAligned func(size, align int) ([]byte, error)
	Realloc      func(b []byte, size int) ([]byte, error)
	Free         func(b []byte) error // gets the slice exactly as it was returned
	Reset        func()               // frees every block
	Validate     func() error         // the target's own consistency check
	Close        func() error
	Extra        []action.Action
	Memory       []byte // the region that it carves up, if known: turns on bounds, and Fit needs it

	ReallocAligned func(b []byte, size, align int) ([]byte, error) // the block then has that alignment
	Footprint      func() uint64                                   // the bytes that it holds: turns on the rule "leak"
}

// Ranges is one instance of an allocator that hands out offsets. H is whatever it needs to free
// one. A nil field is an operation that it lacks.
type Ranges[H any] struct {
	Alloc        func(size uint64) (H, error) // required
	Offset       func(h H) uint64             // required; it includes Base
	AllocAligned func(size, align uint64) (H, error)
	Realloc      func(h H, size uint64) (H, error)
	Free         func(h H) error
	Reset        func()       // frees every block
	Validate     func() error // the target's own consistency check
	Close        func() error
	Extra        []action.Action
	Bytes        func(h H) []byte // the block's memory, if the host can reach it: turns on contents
	Base, Size   uint64           // the region that it carves up; by default 0 and the capacity

	AllocAt   func(offset, size uint64) (H, error) // that very range, or a refusal; the offset includes Base
	Footprint func() uint64                        // the bytes that it holds: turns on the rule "leak"
}

// An instance is a Heap or a Ranges with the difference hidden.
type instance struct {
	driver
	reset     func()
	validate  func() error
	close     func() error
	extra     []action.Action
	footprint func() uint64
	described any // with Timed, the Heap or Ranges itself
	abilities

	heap       bool // it is a Heap, and not Ranges
	mapped     bool // addresses are known relative to base, so that they repeat from run to run
	region     bool // blocks must lie in [base, base+size)
	base, size uint64
}

// abilities says which of the optional fields for blocks an instance has.
type abilities struct {
	canAlign, canRealloc, canReallocAligned, canAllocAt, canFree bool

	contents bool // the host can reach the blocks' bytes
}

type target struct {
	heap           bool                      // it is a Heap, and not Ranges
	seen           atomic.Pointer[abilities] // of the first instance that this process has opened
	promises       Promises
	defaultMaxSize bool
	anyMemory      bool         // mostMemory does not apply
	notGo          bool         // the collector means nothing to it
	cStep          *script.Step // set only by ForMalloc
	timers         timerLoad
	err            error
	open           func(p *Promises, capacity uint64, old driver) (instance, error) // it may reuse old
	described      any                                                              // the user's open, whose type depends on the handle
	spare          sync.Pool                                                        // of *blockMachine, for their buffers

	hugeTrial       sync.Once
	leavesHugeAlone bool // the trial has shown that a huge block costs no real memory
}

// newTarget takes top as Promises.complete does.
func newTarget(p Promises, top uint64, hasOpen bool) *target {
	t := &target{defaultMaxSize: p.MaxSize == 0 && !p.Bounded}
	if t.promises, t.err = p.complete(top); t.err != nil {
		t.err = fmt.Errorf("the Promises make no sense: %w", t.err)
	} else if !hasOpen {
		t.err = errors.New("the open function is nil")
	}
	return t
}

// ForHeap returns the target for an allocator of memory.
func ForHeap(p Promises, open func(capacity int) (Heap, error)) machine.Target {
	t := newTarget(p, math.MaxInt, open != nil)
	t.heap, t.described = true, open
	t.open = func(p *Promises, capacity uint64, old driver) (instance, error) {
		h, err := open(int(capacity))
		if err != nil {
			return instance{}, openError(capacity, err)
		}
		d, ok := old.(*heapDriver)
		if !ok {
			d = new(heapDriver)
		}
		d.Heap = h
		in := instance{
			driver: d, reset: h.Reset, validate: h.Validate, close: h.Close, extra: h.Extra, footprint: h.Footprint,
			abilities: abilities{
				canAlign: h.AllocAligned != nil, canRealloc: h.Realloc != nil, canReallocAligned: h.ReallocAligned != nil,
				canFree: h.Free != nil, contents: true,
			},
			heap: true, size: math.MaxUint64,
		}
		if p.Timed {
			in.described = h
		}
		if len(h.Memory) > 0 {
			in.mapped, in.region, in.base, in.size = true, true, addr.Of(h.Memory), uint64(len(h.Memory))
		}
		switch {
		case h.Alloc == nil:
			return in, errors.New("the field Heap.Alloc is nil, and it is required")
		case p.Fit != NoFit && !in.region:
			return in, errors.New("the promise Fit needs Heap.Memory, to know where the holes are")
		}
		return in, nil
	}
	return t
}

// ForRanges returns the target for an allocator of offsets.
func ForRanges[H any](p Promises, open func(capacity uint64) (Ranges[H], error)) machine.Target {
	return newRangesTarget(p, open)
}

// ForTrace is ForRanges without the limit on real memory, since a trace must run with its own sizes.
func ForTrace[H any](p Promises, open func(capacity uint64) (Ranges[H], error)) machine.Target {
	t := newRangesTarget(p, open)
	t.anyMemory, t.notGo = true, true
	return t
}

// ForLibrary is ForRanges for an allocator in a C library, which lacks the steps that are only for Go.
func ForLibrary[H any](p Promises, open func(capacity uint64) (Ranges[H], error)) machine.Target {
	t := newRangesTarget(p, open)
	t.notGo = true
	return t
}

func newRangesTarget[H any](p Promises, open func(capacity uint64) (Ranges[H], error)) *target {
	t := newTarget(p, math.MaxUint64, open != nil)
	t.described = open
	t.open = func(p *Promises, capacity uint64, old driver) (instance, error) {
		r, err := open(capacity)
		if err != nil {
			return instance{}, openError(capacity, err)
		}
		d, ok := old.(*rangesDriver[H])
		if !ok {
			d = new(rangesDriver[H])
		}
		d.Ranges = r
		in := instance{
			driver: d, reset: r.Reset, validate: r.Validate, close: r.Close, extra: r.Extra, footprint: r.Footprint,
			abilities: abilities{
				canAlign: r.AllocAligned != nil, canRealloc: r.Realloc != nil, canAllocAt: r.AllocAt != nil,
				canFree: r.Free != nil, contents: r.Bytes != nil,
			},
			mapped: true, region: p.Bounded || r.Size != 0, base: r.Base, size: r.Size,
		}
		if p.Timed {
			in.described = r
		}
		room := math.MaxUint64 - sat.Sub(r.Base, 1) // from Base to the top of the type
		if !in.region {
			in.size = room
		} else if in.size == 0 {
			in.size = capacity
		}
		switch {
		case r.Alloc == nil:
			return in, errors.New("the field Ranges.Alloc is nil, and it is required")
		case r.Offset == nil:
			return in, errors.New("the field Ranges.Offset is nil, and it is required")
		case in.size > room:
			return in, fmt.Errorf("the region of Ranges.Base %d and Ranges.Size %d runs past 64 bits", r.Base, in.size)
		}
		return in, nil
	}
	return t
}

func openError(capacity uint64, err error) error {
	return fmt.Errorf("open with capacity %d (MinCapacity, MaxCapacity and Granule choose it): %w", capacity, err)
}

func (t *target) Spec() (machine.Spec, error) {
	spec := machine.Spec{Counters: t.promises.counters(), Fields: fields}
	spec.Params[script.Capacity] = script.Range{Min: t.promises.MinCapacity, Max: t.promises.MaxCapacity, Step: t.promises.Granule}
	if t.defaultMaxSize {
		spec.DefaultMaxSize = t.promises.MaxSize
	}
	if t.heap && t.mayAskHuge() {
		spec.Counters[counterHuge].Never = "MaxSize: no block above 64 MiB, which needs a target that maps one outside Go's heap and leaves it untouched"
	}
	return spec, t.err
}

func (t *target) Open(env *machine.Env, params script.Params) (machine.Machine, error) {
	if t.mayAskHuge() && env.Scheduler == nil {
		t.hugeTrial.Do(func() { t.leavesHugeAlone = t.tryHuge(env) })
	}
	m, err := t.openMachine(env, params[script.Capacity])
	if err != nil {
		return nil, err
	}
	return m, nil
}

func (t *target) openMachine(env *machine.Env, capacity uint64) (*blockMachine, error) {
	m, ok := t.spare.Get().(*blockMachine)
	if !ok {
		m = &blockMachine{target: t, p: &t.promises}
	}
	var (
		timeline *waiting.Timeline
		in       instance
		err      error
	)
	if t.promises.Timed && env.Scheduler == nil {
		timeline, in, err = t.openInTime(env, capacity, m.driver)
	} else {
		in, err = t.openInstance(capacity, m.driver)
	}
	if err != nil {
		return nil, err
	}
	if env.WantsCode() {
		env.NoteCode(t.described, in.driver)
	}
	if t.seen.Load() == nil {
		seen := in.abilities
		t.seen.Store(&seen)
	}
	m.begin(env, timeline, in, capacity)
	return m, nil
}

// openInstance opens an instance, and closes it again if its description makes no sense.
func (t *target) openInstance(capacity uint64, old driver) (instance, error) {
	in, err := t.open(&t.promises, capacity, old)
	if err == nil {
		err = action.Check(in.extra)
	}
	if err != nil && in.close != nil {
		err = errors.Join(err, in.close())
	}
	return in, err
}
