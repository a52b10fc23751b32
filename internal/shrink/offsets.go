package shrink

import (
	"slices"

	"github.com/allocheck/allocheck/internal/script"
)

// The passes for steps that name a range by its size and offset.

func eachOffset(step *script.Step, do func(*uint64)) {
	for i, arg := range step.Op.Info().Args {
		if arg.Kind == script.Offset {
			do(&step.Args[i])
		}
	}
}

// lowerOffsets moves every offset down by the same amount, since a failure tends to depend on their
// distances: "alloc-at 1 900, alloc-at 3 899" becomes "alloc-at 1 1, alloc-at 3 0".
func (s *Shrinker) lowerOffsets() {
	var offsets []uint64
	for _, step := range s.steps() {
		eachOffset(&step, func(offset *uint64) { offsets = append(offsets, *offset) })
	}
	if len(offsets) < 2 {
		return
	}
	least := slices.Min(offsets)
	s.lower(least, func(v uint64) bool {
		ok := s.edited(func(_ int, step *script.Step) {
			eachOffset(step, func(offset *uint64) { *offset -= least - v })
		})
		if ok {
			least = v
		}
		return ok
	})
}

// narrowRanges lowers a range's size and keeps its end: "alloc-at 43 214" becomes "alloc-at 1 256".
func (s *Shrinker) narrowRanges() {
	for i := 0; i < len(s.steps()) && len(s.steps()) <= LongScript; i++ {
		was := s.steps()[i]
		if was.Op.NumArgs() < 2 || was.Op.ArgKind(1) != script.Offset {
			continue
		}
		s.lower(was.Args[0], func(size uint64) bool {
			return s.edited(func(j int, step *script.Step) {
				if j == i && step.Op == was.Op {
					step.Args[0], step.Args[1] = size, was.Args[1]+was.Args[0]-size
				}
			})
		})
	}
}
