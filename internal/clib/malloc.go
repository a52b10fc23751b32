package clib

import (
	"syscall"
	"unsafe"

	"github.com/allocheck/allocheck/internal/isolate"
	"github.com/allocheck/allocheck/internal/kinds/malloc"
	"github.com/allocheck/allocheck/internal/machine"
)

func newMallocTarget(lib *library, o *Options) (machine.Target, error) {
	family := lib.family()
	if o.NoUsableSize {
		family.UsableSize = nil
	}
	target, err := malloc.New(family, malloc.Process{IsMapped: isMapped, MayFill: isolate.MayFill}, o.promises(true))
	return &lossy{Target: target, lib: lib, counter: cutShortCounter}, err
}

// family returns the library's malloc family as Go functions.
func (l *library) family() malloc.Family {
	f := malloc.Family{Malloc: func(size uintptr) uintptr { return l.malloc.call(size) }}
	if l.calloc != 0 {
		f.Calloc = func(count, size uintptr) uintptr { return l.calloc.call(count, size) }
	}
	if l.realloc != 0 {
		f.Realloc = func(at, size uintptr) uintptr { return l.realloc.call(at, size) }
	}
	if l.free != 0 {
		f.Free = func(at uintptr) { l.free.call(at) }
	}
	if l.alignedAlloc != 0 {
		f.AlignedAlloc = func(align, size uintptr) uintptr { return l.alignedAlloc.call(align, size) }
	}
	if l.posixMemalign != 0 {
		f.PosixMemalign = func(at *uintptr, align, size uintptr) syscall.Errno {
			// Sound because the conversion stands in the call, which keeps *at alive and in place.
			return syscall.Errno(int32(l.posixMemalign.call(uintptr(unsafe.Pointer(at)), align, size)))
		}
	}
	if l.usableSize != 0 {
		f.UsableSize = func(at uintptr) uintptr { return l.usableSize.call(at) }
	}
	return f
}
