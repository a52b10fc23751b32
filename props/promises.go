package props

import "github.com/allocheck/allocheck/internal/kinds/blocks"

// Promises are what an allocator claims. The zero value claims only that it grows on demand, and
// that its blocks are long enough, disjoint and left alone.
//
// A refusal is an error, or a nil slice for a size above 0, and must change nothing. A request for
// 0 bytes may be refused or give an empty block, which has no address and takes no room.
//
// MinCapacity, MaxCapacity, MaxSize, MaxAlign, MaxBlocks, NoZeroSize and FreeOrder limit what it is
// asked. Bounded, Full, Recovers, Fit (with MinHole, Granule and Overhead), Align, ReallocKeepsAlign,
// Zeroed, OwnsCap, RejectsBadFree, Concurrent and Timed are the claims. [blocks.Promises] describes each field.
type Promises = blocks.Promises

// An Order is the order in which an allocator takes its blocks back.
type Order = blocks.Order

// The orders.
const (
	AnyOrder    Order = blocks.AnyOrder
	OldestFirst Order = blocks.OldestFirst // a ring
	NewestFirst Order = blocks.NewestFirst // a stack
)

// A Fit is a way to choose a hole. Any tie is allowed, and either end of the hole.
type Fit = blocks.Fit

// The fits. Each but NoFit includes AnyFit.
const (
	NoFit    Fit = blocks.NoFit
	AnyFit   Fit = blocks.AnyFit   // it never refuses while a hole fits
	FirstFit Fit = blocks.FirstFit // the lowest hole that fits
	BestFit  Fit = blocks.BestFit  // the smallest hole that fits
	WorstFit Fit = blocks.WorstFit // the largest hole
)
