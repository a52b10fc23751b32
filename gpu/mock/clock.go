package mock

// A clock says, for each lane, how much of its work lies in the past. It is never changed once it is
// made, so that work can share one.
type clock []uint64

func (c clock) at(lane int) uint64 {
	if lane < len(c) {
		return c[lane]
	}
	return 0
}

func (c clock) covers(other clock) bool {
	for lane, tick := range other {
		if c.at(lane) < tick {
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
	for lane := range both {
		both[lane] = max(c.at(lane), other.at(lane))
	}
	return both
}

// with returns c with a lane brought up to tick.
func (c clock) with(lane int, tick uint64) clock {
	if c.at(lane) >= tick {
		return c
	}
	later := make(clock, max(len(c), lane+1))
	copy(later, c)
	later[lane] = tick
	return later
}
