package generate

// Where an instance costs as much as thousands of steps, the short runs that come first and most often
// would use up the time. So a run is then played with a chance in proportion to its length. Each shape
// keeps the share of the search that it has on a fast target, and the long and racy runs come early.

const (
	// What slow steps add to the length of a run.
	slowRunSteps = 2000
	// A race is found by chance, so on a dear instance each slow step is made up to this many times.
	mostSlowVisits = 16
)

// FitTo adapts the run that Begin has started to a search whose runs should have about length steps or
// more, and reports whether to play it.
func (s *Swarm) FitTo(length int64) bool {
	if length == 0 {
		return true
	}
	s.slowVisits = int(min(length/slowRunSteps, mostSlowVisits))
	steps := s.left
	switch {
	case s.layout == tour || s.layout == slowTour:
		return true
	case s.layout == sizeScan:
		steps = 4 * scanWidth
	case s.layout != mixed:
		steps = 3 * s.count
	case s.HasSlowSteps():
		steps += slowRunSteps
		s.layout = slowTour
		s.left, s.maxWork = s.limits()
	}
	r := s.rand // a copy, so that the draw does not change the run
	return r.Below(uint64(length)) < uint64(steps)
}
