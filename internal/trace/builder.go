package trace

import (
	"errors"
	"fmt"
	"math/bits"
)

// A builder turns one device's calls into events and counts.
type builder struct {
	*Device
	r     *reader
	owner string // tells the device from another of its name

	at       map[uint64]uint32 // the live blocks by address
	sizes    []uint64          // by block number
	unused   []uint32          // block numbers to use again
	live     uint64
	lastLine int
	earlier  []earlierBlock
}

func (r *reader) newBuilder(name, owner string) (*builder, error) {
	if len(r.builders) == MaxDevices {
		return nil, fmt.Errorf("the number of devices and processes is %w of %d", ErrLimit, MaxDevices)
	}
	b := &builder{Device: &Device{Name: name, GPU: name != "cpu" && name != hostName}, r: r, owner: owner, at: map[uint64]uint32{}}
	r.builders = append(r.builders, b)
	return b, nil
}

var errLiveOverflow = errors.New("the live blocks add up to more than 64 bits of bytes")

// request adds an Alloc or a Realloc. MaxEvents is checked only here, since there are no more Frees than
// Allocs.
func (b *builder) request(e Event) error {
	var carry uint64
	e.Was = b.sizes[e.Block]
	if b.live, carry = bits.Add64(b.live-e.Was, e.Size, 0); carry != 0 {
		return errLiveOverflow
	}
	b.sizes[e.Block], b.PeakLive = e.Size, max(b.PeakLive, b.live)
	b.add(e)
	return b.r.checkEvents(b.r.events)
}

func (r *reader) checkEvents(n int) error {
	if n > MaxEvents {
		return fmt.Errorf("the number of events is %w of %d", ErrLimit, MaxEvents)
	}
	return nil
}

func (b *builder) add(e Event) {
	b.pack(e, b.r.line-b.lastLine)
	b.lastLine = b.r.line
	b.r.events++
}

// open adds the Alloc of a block, without counting it.
func (b *builder) open(size, align uint64) (uint32, error) {
	var block uint32
	if last := len(b.unused) - 1; last >= 0 {
		block, b.unused = b.unused[last], b.unused[:last]
	} else {
		block, b.sizes = uint32(len(b.sizes)), append(b.sizes, 0)
		b.Blocks++
	}
	return block, b.request(Event{Kind: Alloc, Block: block, Size: size, Align: align})
}

// close adds the Free of a block, without counting it.
func (b *builder) close(block uint32) {
	b.add(Event{Kind: Free, Block: block, Was: b.sizes[block]})
	b.live -= b.sizes[block]
	b.sizes[block] = 0
	b.unused = append(b.unused, block)
}

// freeIfLive frees the block at an address that is being handed out again, with a warning.
func (b *builder) freeIfLive(address uint64) {
	if block, ok := b.at[address]; ok {
		b.r.warn("%#x is handed out again with no free between; the older block is taken to end here "+
			"(lines are missing, or threads or processes wrote them out of order)", address)
		b.close(block)
	}
}

func (b *builder) place(address, size, align uint64) (err error) {
	b.freeIfLive(address)
	b.at[address], err = b.open(size, align)
	return err
}

// fail counts a request that the program's own allocator refused. A size of 0 is unknown.
func (b *builder) fail(size uint64, line int) {
	const mostKept = 10
	if b.Failed++; size > 0 && len(b.OutOfMemory) < mostKept {
		b.OutOfMemory = append(b.OutOfMemory, FailedRequest{Size: size, Line: line})
	}
}

// alloc takes a request and its result, which is 0 for a refusal.
func (b *builder) alloc(address, size, align uint64) error {
	if address == 0 {
		b.fail(size, b.r.line)
		return nil
	}
	b.Allocs++
	return b.place(address, size, align)
}

func (b *builder) free(address uint64) {
	b.Frees++
	if block, ok := b.at[address]; ok {
		delete(b.at, address)
		b.close(block)
	} else {
		b.UnmatchedFrees++
	}
}

// realloc takes a call of C's realloc and its result.
func (b *builder) realloc(from, to, size uint64) error {
	switch {
	case to == 0 && size == 0:
		if from != 0 {
			b.free(from)
		}
		return nil
	case from == 0 || to == 0:
		return b.alloc(to, size, 0)
	}
	b.Reallocs++
	block, ok := b.at[from]
	if !ok {
		b.UnmatchedReallocs++
		return b.place(to, size, 0)
	}
	if to != from {
		delete(b.at, from)
		b.freeIfLive(to)
		b.at[to] = block
	}
	return b.request(Event{Kind: Realloc, Block: block, Size: size})
}
