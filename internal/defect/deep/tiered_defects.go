package deep

import "github.com/allocheck/allocheck/props"

// The tiered heap, and its defects.
var (
	TieredHeap        = tieredWith[soundTiered]
	SmallLimitTaken   = tieredWith[smallLimitTaken]
	MediumFreedLarge  = tieredWith[mediumFreedLarge]
	CopyCasesApart    = tieredWith[copyCasesApart]
	SweepOnlyRewinds  = tieredWith[sweepOnlyRewinds]
	TrimmedAndCached  = tieredWith[trimmedAndCached]
	PreparedCellUncut = tieredWith[preparedCellUncut]
)

// HotCellListed opens a defect with no Footprint, or the search for leaks would repeat a request often enough by chance.
func HotCellListed(capacity int) (props.Heap, error) {
	h, err := tieredWith[hotCellListed](capacity)
	h.Footprint = nil
	return h, err
}

// tieredWith opens the tiered heap with the method that D replaces.
func tieredWith[D interface {
	~struct{ *tieredHeap }
	tieredMethods
}](int) (props.Heap, error) {
	h := new(tieredHeap)
	h.self = D{h}
	return h.describe(), nil
}

type soundTiered struct{ *tieredHeap }

type smallLimitTaken struct{ *tieredHeap }

func (smallLimitTaken) tierOfRequest(size int) tier {
	if size <= smallLimit {
		return small
	}
	return tierOf(size)
}

type mediumFreedLarge struct{ *tieredHeap }

func (mediumFreedLarge) tierOfBlock(b []byte) tier {
	if len(b)+runHeader >= mediumLimit {
		return large
	}
	return tierOf(len(b))
}

type copyCasesApart struct{ *tieredHeap }

func (copyCasesApart) move(to, from []byte) {
	switch {
	case len(to) <= copyLimit:
		copy(to, from)
	case len(to) >= pagedFrom:
		copyPages(to, from)
	}
}

type hotCellListed struct{ *tieredHeap }

func (h hotCellListed) keepAtHand(class int) { h.hotCell = h.cells[class][len(h.cells[class])-1] }

type sweepOnlyRewinds struct{ *tieredHeap }

func (h sweepOnlyRewinds) sweepCells() { h.cut = 0 }

type trimmedAndCached struct{ *tieredHeap }

func (h trimmedAndCached) cacheOrTrim(room []byte) {
	total := h.spare[large] + len(room)
	if total >= cacheLimit {
		h.release(large, &h.cache)
		h.held[large] -= len(room)
	}
	if total <= cacheLimit {
		h.keep(large, &h.cache, room)
	}
}

type preparedCellUncut struct{ *tieredHeap }

func (h preparedCellUncut) prepareCell(class int) {
	h.keep(small, &h.cells[class], h.nextCell(class))
}
