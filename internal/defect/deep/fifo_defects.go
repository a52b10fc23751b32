package deep

import "github.com/allocheck/allocheck/props"

// The ring allocator, and its defect.
var (
	FIFOAllocator = fifoWith[soundFIFOAllocator]
	HeadOf32Bits  = fifoWith[headOf32Bits]
)

// fifoWith opens the ring allocator with the method that D replaces.
func fifoWith[D interface {
	~struct{ *fifoAllocator }
	fifoMethods
}](capacity uint64) (props.Ranges[uint64], error) {
	a := new(fifoAllocator)
	a.self = D{a}
	return a.describe(capacity), nil
}

type soundFIFOAllocator struct{ *fifoAllocator }

type headOf32Bits struct{ *fifoAllocator }

func (a headOf32Bits) advanceHead(n uint64) { a.head = uint64(uint32(a.head + n)) }
