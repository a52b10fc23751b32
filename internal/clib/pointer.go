package clib

import "unsafe"

// The Go runtime takes a pointer below this for a corrupt one. A library may still return one for an
// empty block, so those are kept as slices of lowPointers.
const lowestPointer = 4096

var lowPointers [lowestPointer]byte

// bytesAt returns C memory as a slice. That is sound because the collector ignores memory that is not
// its own, and a fault on a bad address is caught by the runner.
func bytesAt(at, length, capacity uintptr) []byte {
	switch {
	case at == 0:
		return nil
	case at < lowestPointer:
		return unsafe.Slice(&lowPointers[at], 0)
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&at)), capacity)[:length]
}

// addressOf undoes bytesAt.
func addressOf(b []byte) uintptr {
	at := uintptr(unsafe.Pointer(unsafe.SliceData(b)))
	if low := at - uintptr(unsafe.Pointer(&lowPointers)); low < lowestPointer {
		return low
	}
	return at
}
