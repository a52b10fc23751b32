package cuda

import (
	"fmt"
	"sync"

	"github.com/allocheck/allocheck/gpu"
)

// A function is an entry point of the driver.
type function int

const (
	cuInit function = iota
	cuDeviceGetCount
	cuDeviceGet
	cuDeviceGetName
	cuDevicePrimaryCtxRetain
	cuCtxSetCurrent
	cuCtxSynchronize
	cuMemAlloc
	cuMemFree
	cuMemHostAlloc
	cuMemFreeHost
	cuMemcpyHtoDAsync
	cuMemcpyDtoHAsync
	cuMemcpyDtoDAsync
	cuMemsetD8Async
	cuStreamCreate
	cuStreamDestroy
	cuStreamQuery
	cuStreamSynchronize
	cuStreamWaitEvent
	cuEventCreate
	cuEventDestroy
	cuEventQuery
	cuEventRecord
	cuEventSynchronize
	cuModuleLoadDataEx
	cuModuleGetFunction
	cuModuleUnload
	cuLaunchKernel
	cuFuncGetParamInfo // came with CUDA 12.4, so a driver may lack it
	numFunctions
)

// symbols are the names that cuda.h gives the functions. A name that lacks its _v2 resolves as well,
// to an older function: the stand-in driver of the tests exports only the right ones.
var symbols = [numFunctions]string{
	cuInit:                   "cuInit",
	cuDeviceGetCount:         "cuDeviceGetCount",
	cuDeviceGet:              "cuDeviceGet",
	cuDeviceGetName:          "cuDeviceGetName",
	cuDevicePrimaryCtxRetain: "cuDevicePrimaryCtxRetain",
	cuCtxSetCurrent:          "cuCtxSetCurrent",
	cuCtxSynchronize:         "cuCtxSynchronize",
	cuMemAlloc:               "cuMemAlloc_v2",
	cuMemFree:                "cuMemFree_v2",
	cuMemHostAlloc:           "cuMemHostAlloc",
	cuMemFreeHost:            "cuMemFreeHost",
	cuMemcpyHtoDAsync:        "cuMemcpyHtoDAsync_v2",
	cuMemcpyDtoHAsync:        "cuMemcpyDtoHAsync_v2",
	cuMemcpyDtoDAsync:        "cuMemcpyDtoDAsync_v2",
	cuMemsetD8Async:          "cuMemsetD8Async",
	cuStreamCreate:           "cuStreamCreate",
	cuStreamDestroy:          "cuStreamDestroy_v2",
	cuStreamQuery:            "cuStreamQuery",
	cuStreamSynchronize:      "cuStreamSynchronize",
	cuStreamWaitEvent:        "cuStreamWaitEvent",
	cuEventCreate:            "cuEventCreate",
	cuEventDestroy:           "cuEventDestroy_v2",
	cuEventQuery:             "cuEventQuery",
	cuEventRecord:            "cuEventRecord",
	cuEventSynchronize:       "cuEventSynchronize",
	cuModuleLoadDataEx:       "cuModuleLoadDataEx",
	cuModuleGetFunction:      "cuModuleGetFunction",
	cuModuleUnload:           "cuModuleUnload",
	cuLaunchKernel:           "cuLaunchKernel",
	cuFuncGetParamInfo:       "cuFuncGetParamInfo",
}

// Constants of cuda.h.
const (
	streamNonBlocking  = 1 // without it a stream is ordered with the default stream, which hides races
	eventDisableTiming = 2
	jitErrorLog        = 5
	jitErrorLogSize    = 6
)

const library = "libcuda.so.1"

// entries holds the address of each function, or 0. It is written once, by load.
var entries [numFunctions]uintptr

var load = sync.OnceValue(func() error {
	lookup, err := openLibrary()
	if err != nil {
		return fmt.Errorf("cuda: %w: cannot load NVIDIA's driver: %w", gpu.ErrNoDevice, err)
	}
	for f, name := range symbols {
		if entries[f] = lookup(name); entries[f] == 0 && function(f) != cuFuncGetParamInfo {
			return fmt.Errorf("cuda: %w: %s lacks %s", gpu.ErrNoDevice, library, name)
		}
	}
	return noDevice(cuInit.call(0))
})

func noDevice(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cuda: %w: %w", gpu.ErrNoDevice, err)
}

// call calls a function that needs no context. The directive keeps what the arguments point to alive
// and off the stack, provided that the conversion to uintptr is written in the call itself.
//
//go:uintptrescapes
func (f function) call(args ...uintptr) error {
	code := codeNeedsNewerDriver
	if entries[f] != 0 {
		code = int(int32(invoke(entries[f], args))) // a C enum leaves the register's upper half undefined
	}
	if code == 0 {
		return nil
	}
	return Error{Func: symbols[f], Code: code}
}
