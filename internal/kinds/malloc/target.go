// Package malloc is the machine for a C library's malloc family. It wraps the machine for heaps, and
// adds the steps and rules that only C has. It loads nothing itself: it is handed the functions.
package malloc

import (
	"cmp"
	"errors"
	"math"
	"runtime"
	"slices"
	"syscall"

	"github.com/allocheck/allocheck/internal/kinds/blocks"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A Family is the functions of one library, on addresses. All but Malloc may be nil.
type Family struct {
	Malloc        func(size uintptr) uintptr
	Calloc        func(count, size uintptr) uintptr
	Realloc       func(at, size uintptr) uintptr
	Free          func(at uintptr)
	AlignedAlloc  func(align, size uintptr) uintptr
	PosixMemalign func(at *uintptr, align, size uintptr) syscall.Errno
	UsableSize    func(at uintptr) uintptr
}

// A Process is what the machine needs of the process that the library is loaded in.
type Process struct {
	// IsMapped reports whether the process has all of some bytes, without touching any.
	IsMapped func(at, size uintptr) bool
	// MayFill calls f, in which the library may write to all of a block of size bytes, while the process
	// can map only so much more memory. The time and memory which that takes are no hang and no crash.
	MayFill func(env *machine.Env, size, mostMapped uint64, f func())
}

const (
	defaultMaxSize  = 1 << 20
	defaultMaxAlign = 1 << 16 // past a page, where a block straight from mmap is no longer aligned enough
)

// A target is a malloc family. A process has only one such heap, so one instance is open at a time.
type target struct {
	lib     Family
	process Process
	heaps   machine.Target
	p       blocks.Promises
	limited bool // by the default of MaxSize
	huge    bool // requests above MaxSize are made too
	started bool // the library has granted a block in this process
	m       mallocMachine
}

// New returns the target for a malloc family. OwnsCap is not read: it holds if there is a UsableSize.
func New(lib Family, process Process, p blocks.Promises) (machine.Target, error) {
	if p.Fit != blocks.NoFit || p.MinCapacity|p.MaxCapacity|p.Granule|p.Overhead|p.MinHole != 0 {
		return nil, errors.New("the promises about capacity, fit, granule, overhead and holes need an allocator in a region, and this is a malloc family")
	}
	t := &target{lib: lib, process: process, huge: p.MaxSize == 0 && p.Bounded, limited: p.MaxSize == 0}
	p.MaxSize, p.MaxAlign = cmp.Or(p.MaxSize, defaultMaxSize), cmp.Or(p.MaxAlign, defaultMaxAlign)
	p.MinCapacity, p.MaxCapacity, p.OwnsCap = math.MaxInt/2, math.MaxInt/2, lib.UsableSize != nil
	t.p, t.heaps = p, blocks.ForMalloc(p, &t.m.step, func(int) (blocks.Heap, error) { return t.m.heap(), nil })
	return t, nil
}

// Spec is that of a heap, without a capacity.
func (t *target) Spec() (machine.Spec, error) {
	spec, err := t.heaps.Spec()
	counters := slices.Clone(spec.Counters)
	for i, c := range counters {
		if c.Promise == blockdef.PromiseBounded { // it may refuse, but it has no capacity to reach
			counters[i].Never = ""
		}
	}
	if spec = (machine.Spec{Counters: counters}); t.limited {
		spec.DefaultMaxSize = t.p.MaxSize
	}
	return spec, err
}

func (t *target) Open(env *machine.Env, _ script.Params) (machine.Machine, error) {
	runtime.LockOSThread() // allocators keep caches by thread, and a script must meet the same one again
	m := &t.m
	*m = mallocMachine{target: t, env: env, verbs: m.verbs[:0]}
	var err error
	if m.Machine, err = t.heaps.Open(env, script.Params{script.Capacity: t.p.MaxCapacity}); err != nil {
		return nil, err
	}
	m.listVerbs()
	return m, nil
}
