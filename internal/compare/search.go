package compare

import (
	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/report"
)

// A regionSearch finds the smallest region in which a trace completes. An allocator that spreads
// over all that it is given has a high-water mark that says nothing in any other.
type regionSearch struct {
	events     int    // in the trace
	step, most uint64 // the least difference that matters, and the largest region to try
	// try plays the trace, and returns the row with how far it got.
	try func(region uint64) Row

	played int
}

// searchEvents is how many events a search plays before it gives up precision for speed.
const searchEvents = 4_000_000

// from searches above a region that is too small. It returns the last region that it found to be
// so, and the next larger one that it tried, with its row. That row is whole unless something else
// than room stopped it, or the region is the largest.
func (s *regionSearch) from(low uint64) (_, high uint64, row Row) {
	const precision = 100 // one part in this many
	tooSmall := func(region uint64) bool {
		r := s.try(region)
		if s.played += r.Played; r.lacksRoom() && region < s.most {
			return true
		}
		high, row = region, r
		return false
	}
	for next := s.above(low); tooSmall(next); next = s.above(low) {
		low = next
	}
	// A trace that stayed well below the top of its region is likely to complete without the rest.
	if highWater := row.HighWater; row.Whole() && low < highWater && highWater < high-high/precision && tooSmall(highWater) {
		low = highWater
	}
	for row.Whole() && s.played < searchEvents && high-low > max(high/precision, 1) {
		if middle := low + (high-low)/2; tooSmall(middle) {
			low = middle
		}
	}
	return low, high, row
}

// above returns the region to try after one that is too small. A long trace is not played again once
// it has completed, so its steps are small while regions fail early, and large if they fail late.
func (s *regionSearch) above(low uint64) uint64 {
	parts := uint64(2)
	switch {
	case s.played >= max(searchEvents, 2*s.events):
		parts = 1
	case s.events <= searchEvents:
		parts = 4
	case 0 < s.played && s.played < searchEvents:
		parts = 8
	}
	return min(sat.Add(low, max(low/parts, s.step)), s.most)
}

func (r *Row) lacksRoom() bool { return r.Refusal != nil && r.Failure == nil }

// setLeastRegion gives a whole row the size of its region as its high-water mark, since the allocator
// might refuse in a region that ended at its highest block.
func (r *Row) setLeastRegion(region, tooSmall uint64) {
	if r.Whole() {
		r.HighWater = region
		r.note("it spreads over any region, so its mark is the smallest that a search found to complete; %s bytes did not", report.Number(tooSmall))
	}
}
