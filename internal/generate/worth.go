package generate

// Where an instance costs as much as thousands of steps, the short runs that come first and most often
// would use up the time. So a run is then played with a chance in proportion to its length. Each shape
// keeps the share of the search that it has on a fast target, and the long and racy runs come early.

// slowRunSteps is what slow steps add to the length of a run.
const slowRunSteps = 2000

// WorthOpening reports whether to play the run that Begin has started, if runs should have about
// length steps or more.
func (s *Swarm) WorthOpening(length int64) bool {
	steps := s.left
	switch {
	case length == 0 || s.layout == tour || s.layout == slowTour:
		return true
	case s.layout == sizeScan:
		steps = 4 * scanWidth
	case s.layout != mixed:
		steps = 3 * s.count
	case s.HasSlowSteps():
		steps += slowRunSteps
	}
	r := s.rand // a copy, so that a run that is played is the same as ever
	return r.Below(uint64(length)) < uint64(steps)
}
