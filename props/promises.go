package props

import "github.com/allocheck/allocheck/internal/kinds/blocks"

// Promises are what an allocator claims. The zero value claims only that it grows on demand, and
// that its blocks are long enough, disjoint and left alone.
//
// A refusal is an error, or a nil slice for a size above 0, and must change nothing. A request for
// 0 bytes may be refused or give an empty block, which has no address and takes no room.
type Promises struct {
	// MinCapacity and MaxCapacity are the range that open is called with, in multiples of Granule.
	// By default it is 256 bytes to 1 MiB.
	MinCapacity, MaxCapacity uint64
	// No request is larger than MaxSize, or more aligned than MaxAlign. By default MaxAlign is 4096,
	// and MaxSize is 1 MiB, or with Bounded the top of the integer type.
	MaxSize, MaxAlign uint64
	// MaxBlocks, if not 0, is the most blocks that are live at once.
	MaxBlocks int
	// NoZeroSize keeps out requests for 0 bytes, by Realloc too.
	NoZeroSize bool
	// FreeOrder is the order in which blocks are freed.
	FreeOrder Order
	// Bounded claims that it stays inside its capacity. It may refuse any request, and must refuse a
	// huge one. Without it, a refusal is a failure.
	Bounded bool
	// Recovers claims that, once Free or Reset has emptied it, it grants again the sequence of plain
	// Allocs that it granted when new.
	Recovers bool
	// Fit claims how it chooses a hole. It needs Bounded, and for a Heap, Memory.
	Fit Fit
	// MinHole is, for Fit, the least hole that a split leaves. A smaller remainder stays with its block.
	MinHole uint64
	// For Fit, a block takes its size plus Overhead, rounded up to Granule. The Overhead comes first.
	Granule, Overhead uint64
	// Align, a power of two, is the alignment of every block.
	Align uint64
	// ReallocKeepsAlign claims that a moved block keeps the alignment that AllocAligned gave it.
	ReallocKeepsAlign bool
	// Zeroed claims that new blocks read as zero. What Realloc adds need not.
	Zeroed bool
	// OwnsCap claims that the caller may write up to cap(b), for a Heap.
	OwnsCap bool
	// RejectsBadFree claims that a second Free returns an error and changes nothing, so long as
	// there has been no Alloc, Realloc or Reset since the first.
	RejectsBadFree bool
	// Concurrent claims that many goroutines may call Alloc, AllocAligned, Realloc and Free at once.
	Concurrent bool
}

// An Order is the order in which an allocator takes its blocks back.
type Order int

// The orders.
const (
	AnyOrder    Order = iota
	OldestFirst       // a ring
	NewestFirst       // a stack
)

// A Fit is a way to choose a hole. Any tie is allowed, and either end of the hole.
type Fit int

// The fits. Each but NoFit includes AnyFit.
const (
	NoFit    Fit = iota
	AnyFit       // it never refuses while a hole fits
	FirstFit     // the lowest hole that fits
	BestFit      // the smallest hole that fits
	WorstFit     // the largest hole
)

func (p Promises) internal() blocks.Promises {
	return blocks.Promises{
		MinCapacity: p.MinCapacity, MaxCapacity: p.MaxCapacity, MaxSize: p.MaxSize, MaxAlign: p.MaxAlign,
		MaxBlocks: p.MaxBlocks, NoZeroSize: p.NoZeroSize, FreeOrder: blocks.Order(p.FreeOrder),
		Bounded: p.Bounded, Recovers: p.Recovers, Fit: blocks.Fit(p.Fit), MinHole: p.MinHole,
		Granule: p.Granule, Overhead: p.Overhead, Align: p.Align, ReallocKeepsAlign: p.ReallocKeepsAlign,
		Zeroed: p.Zeroed, OwnsCap: p.OwnsCap, RejectsBadFree: p.RejectsBadFree, Concurrent: p.Concurrent,
	}
}
