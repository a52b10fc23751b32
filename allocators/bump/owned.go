package bump

import "slices"

const inlineCapacity = 8

// An Owned is a copy of some elements that outlives any arena, and a deleter that is called once
// with them. Up to 8 elements lie in the Owned itself, and more on the Go heap. The copy is
// shallow: an element that points into an arena still does. The zero Owned is empty. An Owned must
// not be copied, since both copies would run the deleter.
type Owned[T any] struct {
	_       noCopy
	inline  [inlineCapacity]T
	spilled []T
	length  int
	deleter func([]T)
}

// Set releases what o holds, and makes it a copy of values, which may be a part of o itself. The
// deleter may be nil. If the old deleter panics, o still takes the new values.
func (o *Owned[T]) Set(values []T, deleter func([]T)) {
	var inline [inlineCapacity]T
	var spilled []T
	if len(values) > inlineCapacity {
		spilled = slices.Clone(values)
	} else {
		copy(inline[:], values)
	}
	defer func() { o.inline, o.spilled, o.length, o.deleter = inline, spilled, len(values), deleter }()
	for o.deleter != nil { // again, if the deleter has set o
		deleter := o.deleter
		o.deleter = nil
		deleter(o.View())
	}
}

// Release calls the deleter with the elements, unless that has been done, and empties o.
func (o *Owned[T]) Release() { o.Set(nil, nil) }

// View returns the elements themselves. It is good until the next Set or Release.
func (o *Owned[T]) View() []T {
	if o.spilled != nil {
		return slices.Clip(o.spilled)
	}
	return slices.Clip(o.inline[:o.length])
}
