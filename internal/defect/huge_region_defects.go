//go:build (linux || darwin) && (amd64 || arm64)

package defect

import "github.com/allocheck/allocheck/props"

// reservedWith returns the stack with the method that D replaces.
func reservedWith[D interface {
	~struct{ *reserved }
	reservedMethods
}]() Allocator {
	return reservedAllocator(func(r *reserved) reservedMethods { return D{r} })
}

func init() {
	register(reservedAllocator(func(r *reserved) reservedMethods { return r }).base("reserved stack"),
		reservedWith[roomIn32Bits]().defect("room-in-32-bits", 2, "the room that a block takes passes through 32 bits", props.RuleOverlap),
		reservedWith[lengthIn31Bits]().defect("length-in-31-bits", 1, "a block's length shares 32 bits with a flag", props.RuleShort),
	)
}

type roomIn32Bits struct{ *reserved }

func (r roomIn32Bits) room(size int) int { return int(uint32(r.reserved.room(size))) }

type lengthIn31Bits struct{ *reserved }

func (lengthIn31Bits) length(size int) int { return size & (1<<31 - 1) }
