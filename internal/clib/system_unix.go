//go:build linux || darwin

package clib

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/allocheck/allocheck/internal/kinds/malloc/cmem"
)

// openShared loads a library, and returns a way to find the functions that it defines itself. dlsym
// alone would also search what it depends on, so that every library had the system's malloc.
func openShared(path string) (own func(name string) function, err error) {
	mode, noLoad := purego.RTLD_NOW|purego.RTLD_LOCAL, 0x10
	if runtime.GOOS == "linux" {
		// Without RTLD_DEEPBIND, a calloc that calls its library's malloc would reach the system's.
		const deepBind = 0x8
		mode, noLoad = mode|deepBind, 0x4
	}
	runtime.LockOSThread() // the loader keeps its error by thread
	defer runtime.UnlockOSThread()
	handle, err := purego.Dlopen(path, mode)
	if err != nil {
		return nil, fmt.Errorf("cannot load the library: %w", err)
	}
	dladdr := systemFunction("dladdr")
	if dladdr == 0 {
		return nil, errors.New("this system has no dladdr, to tell a library's own functions from others")
	}
	return func(name string) function {
		address, err := purego.Dlsym(handle, name)
		var info struct {
			file                  *byte
			base, symbol, address uintptr
		}
		if err != nil {
			return 0
		}
		// Sound because the conversion stands in the call, which keeps info alive and in place.
		if found, _, _ := purego.SyscallN(uintptr(dladdr), address, uintptr(unsafe.Pointer(&info))); int32(found) == 0 {
			return 0
		}
		if home, err := purego.Dlopen(unix.BytePtrToString(info.file), purego.RTLD_NOW|noLoad); err != nil || home != handle {
			return 0
		}
		return function(address)
	}, nil
}

func systemFunction(name string) function {
	address, _ := purego.Dlsym(purego.RTLD_DEFAULT, name) // 0 says that there is none
	return function(address)
}

// call calls f on numbers and on pointers, which may be Go's if they are converted in the call.
//
//go:uintptrescapes
func (f function) call(args ...uintptr) uintptr {
	result, _, _ := purego.SyscallN(uintptr(f), args...)
	return result
}

// isMapped reports whether the process has all of some bytes, without touching any.
func isMapped(at, size uintptr) bool {
	lead := at % uintptr(os.Getpagesize())
	if at+size < at || size > 1<<(8*unsafe.Sizeof(at)-1)-1-lead {
		return false
	}
	_, _, errno := unix.Syscall(unix.SYS_MSYNC, at-lead, size+lead, unix.MS_ASYNC) // unix.Msync wants a slice, which none may be that spans a gap
	return errno != unix.ENOMEM
}

// mapGuarded returns aligned memory, at least size long, between pages that fault.
func mapGuarded(size, align int) ([]byte, error) {
	page := os.Getpagesize()
	size, align = (size+page-1)/page*page, max(align, page)
	all, err := unix.Mmap(-1, 0, page+align+size+page, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return nil, err
	}
	start := page + int(-(cmem.Address(all)+uintptr(page))%uintptr(align))
	memory := all[start : start+size : start+size]
	return memory, unix.Mprotect(memory, unix.PROT_READ|unix.PROT_WRITE)
}

func mapFile(file *os.File, size int) ([]byte, error) {
	return unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}
