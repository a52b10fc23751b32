//go:build amd64 || arm64

package cuda

import (
	"runtime"

	"github.com/ebitengine/purego"
)

func openLibrary() (lookup func(name string) uintptr, err error) {
	// The reason for a failure is kept by the thread, and purego fetches it with a second call.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	lib, err := purego.Dlopen(library, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, err
	}
	return func(name string) uintptr {
		entry, _ := purego.Dlsym(lib, name) // the only error is that there is none, and then it is 0
		return entry
	}, nil
}

func invoke(entry uintptr, args []uintptr) uintptr {
	result, _, _ := purego.SyscallN(entry, args...)
	return result
}
