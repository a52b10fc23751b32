package trace

import (
	"errors"
	"fmt"
	"math/bits"
)

// A ledger turns one device's calls into events and counts.
type ledger struct {
	*Device
	r     *reading
	owner string // tells the device from another of its name

	at       map[uint64]uint32 // the live blocks by address
	sizes    []uint64          // by block
	unused   []uint32
	live     uint64
	lastLine int
}

func (r *reading) newLedger(name, owner string) (*ledger, error) {
	if len(r.ledgers) == MaxDevices {
		return nil, fmt.Errorf("the number of devices and processes is %w of %d", ErrLimit, MaxDevices)
	}
	l := &ledger{Device: &Device{Name: name, GPU: name != "cpu"}, r: r, owner: owner, at: map[uint64]uint32{}}
	r.ledgers = append(r.ledgers, l)
	return l, nil
}

var errTooMuch = errors.New("the live blocks add up to more than 64 bits of bytes")

// request adds an Alloc or a Realloc. The events are counted here, as each block has at most one Free.
func (l *ledger) request(e Event) error {
	var carry uint64
	e.Was = l.sizes[e.Block]
	if l.live, carry = bits.Add64(l.live-e.Was, e.Size, 0); carry != 0 {
		return errTooMuch
	}
	l.sizes[e.Block], l.PeakLive = e.Size, max(l.PeakLive, l.live)
	l.add(e)
	return l.r.checkEvents(l.r.events)
}

func (r *reading) checkEvents(n int) error {
	if n > MaxEvents {
		return fmt.Errorf("the number of events is %w of %d", ErrLimit, MaxEvents)
	}
	return nil
}

func (l *ledger) add(e Event) {
	l.pack(e, l.r.line-l.lastLine)
	l.lastLine = l.r.line
	l.r.events++
}

// open adds the Alloc of a block, without counting it.
func (l *ledger) open(size, align uint64) (uint32, error) {
	var block uint32
	if last := len(l.unused) - 1; last >= 0 {
		block, l.unused = l.unused[last], l.unused[:last]
	} else {
		block, l.sizes = uint32(len(l.sizes)), append(l.sizes, 0)
		l.Blocks++
	}
	return block, l.request(Event{Kind: Alloc, Block: block, Size: size, Align: align})
}

// close adds the Free of a block, without counting it.
func (l *ledger) close(block uint32) {
	l.add(Event{Kind: Free, Block: block, Was: l.sizes[block]})
	l.live -= l.sizes[block]
	l.sizes[block] = 0
	l.unused = append(l.unused, block)
}

// vacate makes way for a new block at an address.
func (l *ledger) vacate(address uint64) {
	if block, ok := l.at[address]; ok {
		l.r.warn("%#x is handed out again with no free between; the older block is taken to end here "+
			"(lines are missing, or threads or processes wrote them out of order)", address)
		l.close(block)
	}
}

func (l *ledger) place(address, size, align uint64) (err error) {
	l.vacate(address)
	l.at[address], err = l.open(size, align)
	return err
}

// alloc takes a request and its result, which is 0 for a refusal.
func (l *ledger) alloc(address, size, align uint64) error {
	if address == 0 {
		l.Failed++
		return nil
	}
	l.Allocs++
	return l.place(address, size, align)
}

func (l *ledger) free(address uint64) {
	l.Frees++
	if block, ok := l.at[address]; ok {
		delete(l.at, address)
		l.close(block)
	} else {
		l.UnmatchedFrees++
	}
}

// realloc takes a call of C's realloc and its result.
func (l *ledger) realloc(from, to, size uint64) error {
	switch {
	case to == 0 && size == 0:
		if from != 0 {
			l.free(from)
		}
		return nil
	case from == 0 || to == 0:
		return l.alloc(to, size, 0)
	}
	l.Reallocs++
	block, ok := l.at[from]
	if !ok {
		l.UnmatchedReallocs++
		return l.place(to, size, 0)
	}
	if to != from {
		delete(l.at, from)
		l.vacate(to)
		l.at[to] = block
	}
	return l.request(Event{Kind: Realloc, Block: block, Size: size})
}
