// Package addr says where a slice lies, for the code that judges placement.
package addr

import "unsafe"

// Of returns the address of b's first byte. It is sound because the number is only compared, never
// made a pointer again. It holds while the caller keeps b, which Go does not move once it has escaped.
func Of(b []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(b)))) }
