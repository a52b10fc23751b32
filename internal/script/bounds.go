package script

// A Range is the multiples of Step from Min to Max, which are such multiples themselves.
type Range struct{ Min, Max, Step uint64 }

// Clamp returns the value of the range nearest below v, or Min.
func (r Range) Clamp(v uint64) uint64 {
	v = min(max(v, r.Min), r.Max)
	return v - v%max(r.Step, 1)
}

// Wrap returns Min plus n, modulo the width of the range, so that large numbers do not all come out
// as Max.
func (r Range) Wrap(n uint64) uint64 {
	if n > r.Max-r.Min {
		n %= r.Max - r.Min + 1
	}
	return r.Min + n
}

// Bounds are the ranges of a constructor's arguments, with the zero Range for one that it lacks.
type Bounds [len(Params{})]Range

// Clamp brings a script's arguments into their ranges.
func (b *Bounds) Clamp(p Params) Params {
	if p[Capacity] == 0 {
		p[Capacity] = b[Capacity].Max
	}
	for i, r := range b {
		p[i] = r.Clamp(p[i])
	}
	return p
}
