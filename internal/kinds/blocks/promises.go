// Package blocks is the machine for allocators: those that hand out memory (heaps) and those that
// hand out offsets (ranges). It holds the rules that their promises turn on.
package blocks

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/allocheck/allocheck/internal/machine"
)

// Promises are props.Promises, where each field is described.
type Promises struct {
	MinCapacity, MaxCapacity uint64
	MaxSize, MaxAlign        uint64
	MaxBlocks                int
	NoZeroSize               bool
	FreeOrder                Order
	Bounded                  bool
	Recovers                 bool
	Fit                      Fit
	MinHole                  uint64
	Granule, Overhead        uint64
	Align                    uint64
	ReallocKeepsAlign        bool
	Zeroed                   bool
	OwnsCap                  bool
	RejectsBadFree           bool
	Concurrent               bool

	// AnyMemory lifts the limit on real memory, for a trace that the user has asked to run whole.
	AnyMemory bool
}

// An Order is the order in which blocks may be freed.
type Order int

// The orders.
const (
	AnyOrder Order = iota
	OldestFirst
	NewestFirst
)

// A Fit is a rule for choosing a hole.
type Fit int

// The fits.
const (
	NoFit Fit = iota
	AnyFit
	FirstFit
	BestFit
	WorstFit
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
		most = max(defaultMaxCapacity, roundUp(max(least, 1), p.Granule))
	}
	most = min(most, top)
	most -= most % p.Granule
	if least == 0 {
		least = max(min(defaultMinCapacity, most), 1)
	}
	if least = roundUp(least, p.Granule); least > most {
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
	case p.Bounded && p.Overhead >= cmp.Or(p.MaxCapacity, max(p.MinCapacity, p.Granule, defaultMaxCapacity)):
		return fmt.Errorf("an Overhead of %d leaves no room for a block at any capacity", p.Overhead)
	}
	return nil
}

// need returns the room that a block of size takes, or the top of the type if that overflows.
func (p *Promises) need(size uint64) uint64 { return roundUp(addSat(size, p.Overhead), p.Granule) }

func roundUp(n, step uint64) uint64 {
	if step&(step-1) == 0 {
		return addSat(n, -n&(step-1))
	}
	return addSat(n, (step-n%step)%step)
}

func addSat(a, b uint64) uint64 {
	if a+b < a {
		return math.MaxUint64
	}
	return a + b
}

func subSat(a, b uint64) uint64 { return a - min(a, b) }

// The marks of a run.
const (
	counterGranted = iota
	counterLive
	counterBytes
	counterRefused
	counterFull
	counterEmptied
	counterMoved
	counterContents
	counterFit
	counterRecovered
	counterZeroed
	counterCap
	counterKeptAlign
	counterRefreed
	counterRaced
	counterTooBig
)

func (p *Promises) counters() []machine.Counter {
	never := func(promised bool, text string) string {
		if promised {
			return text
		}
		return ""
	}
	return []machine.Counter{
		counterGranted:   {Name: "blocks granted"},
		counterLive:      {Name: "most live blocks", Peak: true},
		counterBytes:     {Name: "most live bytes", Peak: true},
		counterRefused:   {Name: "refusals", Never: never(p.Bounded, "Bounded: no request was refused")},
		counterFull:      {Name: "times full", Never: never(p.Bounded, "Bounded: it was never full")},
		counterEmptied:   {Name: "times emptied", Never: "giving memory back: it was never emptied"},
		counterMoved:     {Name: "blocks moved"},
		counterContents:  {Name: "contents checked", Never: "contents: no block's bytes were read"},
		counterFit:       {Name: "placements judged", Never: never(p.Fit != NoFit, "Fit: no placement was judged")},
		counterRecovered: {Name: "recoveries", Never: never(p.Recovers, "Recovers: it was never emptied and filled again")},
		counterZeroed:    {Name: "zeroed blocks", Never: never(p.Zeroed, "Zeroed: no new block's bytes were read")},
		counterCap:       {Name: "blocks with spare capacity"},
		counterKeptAlign: {Name: "aligned blocks moved", Never: never(p.ReallocKeepsAlign, "ReallocKeepsAlign: no aligned block was moved")},
		counterRefreed:   {Name: "bad frees rejected", Never: never(p.RejectsBadFree, "RejectsBadFree: no block was freed twice")},
		counterRaced:     {Name: "concurrent calls", Never: never(p.Concurrent, "Concurrent: no calls overlapped")},
		counterTooBig:    {Name: "requests past the limits, not made"},
	}
}
