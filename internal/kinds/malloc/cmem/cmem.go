// Package cmem converts between the addresses that a C allocator returns and Go slices.
package cmem

import (
	"errors"
	"unsafe"
)

// ErrNull is the refusal of a C allocator.
var ErrNull = errors.New("it returned NULL")

// LowestPointer is the address below which the Go runtime takes a pointer for a corrupt one.
const LowestPointer = 4096

// A library may return an address below LowestPointer for an empty block. Such a block is kept as an
// empty slice at that index of lowPointers.
var lowPointers [LowestPointer]byte

// Bytes returns C memory as a slice. That is sound because the collector ignores memory that is not
// its own, and a fault on a bad address is caught by the runner.
func Bytes(at, length, capacity uintptr) []byte {
	switch {
	case at == 0:
		return nil
	case at < LowestPointer:
		return unsafe.Slice(&lowPointers[at], 0)
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&at)), capacity)[:length]
}

// Address undoes Bytes.
func Address(b []byte) uintptr {
	at := uintptr(unsafe.Pointer(unsafe.SliceData(b)))
	if low := at - uintptr(unsafe.Pointer(&lowPointers)); low < LowestPointer {
		return low
	}
	return at
}
