package compare

import "github.com/allocheck/allocheck/internal/report"

// A regionSearch finds the smallest region in which a trace completes. An allocator that spreads
// over all that it is given has a high-water mark that says nothing in any other.
type regionSearch struct {
	events     int    // in the trace
	step, most uint64 // the least difference that matters, and the largest region to try
	// try plays the trace, and returns the row with how far it got.
	try func(region uint64) Row

	played int
}

// from searches above a region that is too small. It returns the last region that it found to be
// so, and the next larger one that it tried, with its row. That row is whole unless something else
// than room stopped it, or the region is the largest.
func (s *regionSearch) from(low uint64) (_, high uint64, row Row) {
	const (
		precision  = 100       // one part in this many
		mostEvents = 4_000_000 // after which the search makes haste
	)
	tooSmall := func(region uint64) bool {
		r := s.try(region)
		if s.played += r.Played; r.lacksRoom() && region < s.most {
			return true
		}
		high, row = region, r
		return false
	}
	// It climbs in small steps, because a region that is too small tends to show it early. A trace
	// that grows to its end shows it late, and then the steps must be few.
	climb := func() uint64 {
		rise := low / 4
		if s.played >= max(mostEvents, 2*s.events) {
			rise = low
		} else if s.events > mostEvents {
			rise = low / 2
		}
		return min(addSat(low, max(rise, s.step)), s.most)
	}
	for next := climb(); tooSmall(next); next = climb() {
		low = next
	}
	for row.Whole() && s.played < mostEvents && high-low > max(high/precision, 1) {
		if middle := low + (high-low)/2; tooSmall(middle) {
			low = middle
		}
	}
	return low, high, row
}

func (r *Row) lacksRoom() bool { return r.Refusal != nil && r.Failure == nil }

// markLeast makes a region the mark of a whole row: in one that ended at its highest block, the allocator might refuse.
func (r *Row) markLeast(region, tooSmall uint64) {
	if r.Whole() {
		r.HighWater = region
		r.note("it spreads over any region, so its mark is the smallest that a search found to complete; %s bytes did not", report.Number(tooSmall))
	}
}
