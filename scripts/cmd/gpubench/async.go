//go:build linux && (amd64 || arm64)

package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/allocheck/allocheck/gpu/cuda"
)

// A function is an entry point of the driver. The driver's own pool is only a peer to measure, so it
// is bound here and not in package cuda.
type function struct {
	name  string
	entry uintptr
}

var (
	cuDeviceGet               = &function{name: "cuDeviceGet"}
	cuDeviceGetDefaultMemPool = &function{name: "cuDeviceGetDefaultMemPool"}
	cuMemPoolSetAttribute     = &function{name: "cuMemPoolSetAttribute"}
	cuMemAllocAsync           = &function{name: "cuMemAllocAsync"}
	cuMemFreeAsync            = &function{name: "cuMemFreeAsync"}
	cuStreamCreate            = &function{name: "cuStreamCreate"}
	cuStreamDestroy           = &function{name: "cuStreamDestroy_v2"}
)

// Constants of cuda.h.
const (
	streamNonBlocking    = 1
	poolReleaseThreshold = 4
)

func loadDriver() error {
	runtime.LockOSThread() // the reason for a failure is kept by the thread
	defer runtime.UnlockOSThread()
	lib, err := purego.Dlopen("libcuda.so.1", purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return fmt.Errorf("cannot load NVIDIA's driver: %w", err)
	}
	for _, f := range []*function{
		cuDeviceGet, cuDeviceGetDefaultMemPool, cuMemPoolSetAttribute, cuMemAllocAsync, cuMemFreeAsync, cuStreamCreate, cuStreamDestroy,
	} {
		if f.entry, err = purego.Dlsym(lib, f.name); err != nil {
			return fmt.Errorf("the driver lacks %s: %w", f.name, err)
		}
	}
	return nil
}

// call calls f. The directive keeps a Go variable whose address is an argument alive and off the stack,
// which is all that unsafe is used for here.
//
//go:uintptrescapes
func (f *function) call(args ...uintptr) error {
	if code, _, _ := purego.SyscallN(f.entry, args...); int32(code) != 0 {
		return cuda.Error{Func: f.name, Code: int(int32(code))}
	}
	return nil
}

// fromAsync stays on one thread, where a call to d has left the context current.
func fromAsync(d *cuda.Device, size int) (func(int) error, error) {
	var stream, block uintptr
	alloc := func() (uintptr, error) {
		err := cuMemAllocAsync.call(uintptr(unsafe.Pointer(&block)), uintptr(size), stream)
		return block, err
	}
	work := churn(d, alloc, func(p uintptr) error { return cuMemFreeAsync.call(p, stream) })
	return func(n int) error {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if err := errors.Join(d.Synchronize(context.Background()), keepPoolMemory()); err != nil {
			return err
		}
		if err := cuStreamCreate.call(uintptr(unsafe.Pointer(&stream)), streamNonBlocking); err != nil {
			return err
		}
		return errors.Join(work(n), cuStreamDestroy.call(stream))
	}, nil
}

// keepPoolMemory lets the driver's pool keep its memory when the host synchronises, as ours does.
func keepPoolMemory() error {
	var device int32
	if err := cuDeviceGet.call(uintptr(unsafe.Pointer(&device)), 0); err != nil {
		return err
	}
	var pool uintptr
	if err := cuDeviceGetDefaultMemPool.call(uintptr(unsafe.Pointer(&pool)), uintptr(device)); err != nil {
		return err
	}
	threshold := uint64(math.MaxUint64)
	return cuMemPoolSetAttribute.call(pool, poolReleaseThreshold, uintptr(unsafe.Pointer(&threshold)))
}
