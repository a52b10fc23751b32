package constants

import (
	"encoding/binary"
	"unsafe"
)

// read fills buf from an address, and returns the part that could be read. The goroutine must have
// called debug.SetPanicOnFault.
//
// It needs unsafe because code and the tables beside it are no Go values. The address may also be that
// of a variable which another goroutine writes, and so the race detector must not see the reads: hence
// the directives, and a loop where copy would call into the detector.
//
//go:norace
//go:nocheckptr
func read(addr uintptr, buf []byte) (got []byte) {
	// The runtime ends the process if it finds a pointer into the first page on a stack.
	if addr < 4096 || uint64(addr) >= 1<<47 {
		return nil
	}
	defer func() { _ = recover() }()
	for i := range buf {
		buf[i] = *(*byte)(unsafe.Add(nil, addr+uintptr(i)))
		got = buf[:i+1]
	}
	return got
}

// word returns the eight bytes at an address, or 0 if they cannot be read.
func word(addr uintptr) uintptr {
	var buf [8]byte
	if len(read(addr, buf[:])) < len(buf) {
		return 0
	}
	return uintptr(binary.LittleEndian.Uint64(buf[:]))
}
