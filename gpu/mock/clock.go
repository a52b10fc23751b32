package mock

// A clock says, for each timeline, how much of its work lies in the past. It is never changed once it is
// made, so that work can share one.
type clock []uint64

func (c clock) at(timeline int) uint64 {
	if timeline < len(c) {
		return c[timeline]
	}
	return 0
}

func (c clock) covers(other clock) bool {
	for timeline, tick := range other {
		if c.at(timeline) < tick {
			return false
		}
	}
	return true
}

// join returns the clock whose past is that of both.
func (c clock) join(other clock) clock {
	if c.covers(other) {
		return c
	}
	if other.covers(c) {
		return other
	}
	both := make(clock, max(len(c), len(other)))
	for timeline := range both {
		both[timeline] = max(c.at(timeline), other.at(timeline))
	}
	return both
}

// with returns c with a timeline brought up to tick.
func (c clock) with(timeline int, tick uint64) clock {
	if c.at(timeline) >= tick {
		return c
	}
	later := make(clock, max(len(c), timeline+1))
	copy(later, c)
	later[timeline] = tick
	return later
}
