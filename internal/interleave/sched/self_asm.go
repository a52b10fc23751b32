//go:build gc && (amd64 || arm64)

package sched

// self returns a number that no other live goroutine has: the address of the runtime's record of this one.
// A pprof label would not do, since a goroutine that the standard library starts inherits it.
func self() uintptr
