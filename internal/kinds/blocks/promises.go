package blocks

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/allocheck/allocheck/internal/base/sat"
)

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
	// Concurrent claims that many goroutines may make requests and call Free at once.
	Concurrent bool
	// Full claims that a request that would fit if it were empty is refused with this error, by errors.Is,
	// and with no other. It needs Bounded, and says nothing of AllocAt or of a request for 0 bytes.
	Full error
	// Timed claims that it reads the clock or sets timers. Each instance is then opened and used on the
	// virtual clock of testing/synctest, on which up to 64 days pass between steps. Its goroutines must
	// wait only on timers and on channels of its own, and Close must end them.
	Timed bool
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

const (
	defaultMinCapacity = 256
	defaultMaxCapacity = 1 << 20
	defaultMaxSize     = 1 << 20
	defaultMaxAlign    = 4096
	// mostMemory is the most real memory that is handed out at once.
	mostMemory = 64 << 20
)

// complete checks the promises and fills in their defaults. top is the largest size that the
// target's integer type holds.
func (p Promises) complete(top uint64) (Promises, error) {
	if err := p.check(top); err != nil {
		return p, err
	}
	p.Granule, p.Align = max(p.Granule, 1), max(p.Align, 1)
	p.MaxAlign = cmp.Or(p.MaxAlign, defaultMaxAlign)
	p.MaxBlocks = cmp.Or(p.MaxBlocks, math.MaxInt)
	if p.MaxSize == 0 && !p.Bounded {
		p.MaxSize = defaultMaxSize
	}
	p.MaxSize = min(cmp.Or(p.MaxSize, top), top)

	least, most := p.MinCapacity, p.MaxCapacity
	if most == 0 {
		most = max(defaultMaxCapacity, sat.RoundUp(max(least, 1), p.Granule))
	}
	most = min(most, top)
	most -= most % p.Granule
	if least == 0 {
		least = max(min(defaultMinCapacity, most), 1)
	}
	if least = sat.RoundUp(least, p.Granule); least > most {
		return p, fmt.Errorf("no multiple of Granule %d lies between MinCapacity %d and MaxCapacity %d", p.Granule, p.MinCapacity, p.MaxCapacity)
	}
	p.MinCapacity, p.MaxCapacity = least, most
	return p, nil
}

func (p Promises) check(top uint64) error {
	switch {
	case p.MaxCapacity != 0 && p.MinCapacity > p.MaxCapacity:
		return fmt.Errorf("MinCapacity %d is above MaxCapacity %d", p.MinCapacity, p.MaxCapacity)
	case p.MinCapacity > top:
		return fmt.Errorf("MinCapacity %d does not fit in an int", p.MinCapacity)
	case bits.OnesCount64(p.Align) > 1:
		return fmt.Errorf("the Align of %d is not a power of two", p.Align)
	case bits.OnesCount64(p.MaxAlign) > 1:
		return fmt.Errorf("MaxAlign %d is not a power of two", p.MaxAlign)
	case p.MaxAlign > top:
		return fmt.Errorf("MaxAlign %d does not fit in an int", p.MaxAlign)
	case p.MaxBlocks < 0:
		return fmt.Errorf("MaxBlocks %d is negative", p.MaxBlocks)
	case p.FreeOrder < AnyOrder || p.FreeOrder > NewestFirst:
		return fmt.Errorf("FreeOrder %d is none of AnyOrder, OldestFirst and NewestFirst", p.FreeOrder)
	case p.Fit < NoFit || p.Fit > WorstFit:
		return fmt.Errorf("the Fit %d is none of AnyFit, FirstFit, BestFit and WorstFit", p.Fit)
	case p.Fit != NoFit && !p.Bounded:
		return errors.New("a Fit needs Bounded: only a region of fixed size has holes")
	case p.Full != nil && !p.Bounded:
		return errors.New("the promise Full needs Bounded: without it, no request may be refused")
	case p.Bounded && p.Overhead >= cmp.Or(p.MaxCapacity, max(p.MinCapacity, p.Granule, defaultMaxCapacity)):
		return fmt.Errorf("an Overhead of %d leaves no room for a block at any capacity", p.Overhead)
	}
	return nil
}

// need returns the room that a block of size takes, or the top of the type if that overflows.
func (p *Promises) need(size uint64) uint64 { return sat.RoundUp(sat.Add(size, p.Overhead), p.Granule) }
