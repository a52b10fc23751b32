//go:build cgo && linux

// Package cmalloc calls glibc's malloc for the tests, which cannot use cgo themselves.
package cmalloc

// #include <malloc.h>
// #include <stdlib.h>
import "C"

import "sync/atomic"

var kept atomic.Uint64

// Keep stands for other code in the process: it mallocs a block, and never frees it.
func Keep(size int) {
	const header = 8
	kept.Add(uint64(C.malloc_usable_size(C.malloc(C.size_t(size)))) + header)
}

// InUse returns the bytes that the process has from malloc, but for those of Keep.
func InUse() uint64 {
	info := C.mallinfo2()
	return uint64(info.uordblks+info.hblkhd) - kept.Load()
}
