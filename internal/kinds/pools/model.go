package pools

import (
	"iter"
	"slices"
	"sort"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/pools/pooldef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A model knows the segments that the pool holds and the blocks in them. It knows nothing of streams:
// the device judges those.
type model struct {
	limit     uint64
	segments  []*segment
	everTaken uint64           // bytes in all segments ever taken
	counts    allocators.Stats // all but what stats works out
}

type segment struct {
	base   gpu.Ptr
	size   uint64
	origin uint64 // its offset in messages and pictures, as if all segments lay in a row
	spans  []span // in order
}

// A span is a live block, by its offsets in the segment.
type span struct {
	from, to uint64
	name     script.Name
}

func (m *model) take(base gpu.Ptr, size uint64) *machine.Violation {
	m.segments = append(m.segments, &segment{base: base, size: size, origin: m.everTaken})
	m.everTaken += size
	if m.counts.Capacity += size; m.counts.Capacity > m.limit {
		return pooldef.RuleOverLimit.Broke("a segment of %d bytes brings the pool to %d, and its limit is %d", size, m.counts.Capacity, m.limit)
	}
	return nil
}

func (m *model) release(base gpu.Ptr) {
	if i := slices.IndexFunc(m.segments, func(s *segment) bool { return s.base == base }); i >= 0 {
		m.counts.Capacity -= m.segments[i].size
		m.segments = slices.Delete(m.segments, i, i+1)
	}
}

// place judges where a block has been put, and returns its segment.
func (m *model) place(name script.Name, p gpu.Ptr, size uint64) (*segment, *machine.Violation) {
	i := slices.IndexFunc(m.segments, func(s *segment) bool { return uint64(p-s.base) < s.size })
	if i < 0 {
		return nil, blockdef.RuleBounds.Broke("%v lies in no segment that the pool holds", name)
	}
	seg := m.segments[i]
	from := uint64(p - seg.base)
	switch {
	case size > seg.size-from:
		return nil, blockdef.RuleBounds.Broke("%v takes %d bytes from offset %d of a segment of %d", name, size, from, seg.size)
	case p%gpu.Align != 0:
		return nil, blockdef.RuleAlignment.Broke("%v is at %d, which is no multiple of %d", name, seg.origin+from, gpu.Align)
	}
	at := seg.after(from)
	if at < len(seg.spans) && seg.spans[at].from < from+size {
		other, o := seg.spans[at], seg.origin
		return nil, blockdef.RuleOverlap.Broke("%v [%d, %d) runs into %v [%d, %d)",
			name, o+from, o+from+size, other.name, o+other.from, o+other.to).Blaming(name, other.name)
	}
	seg.spans = slices.Insert(seg.spans, at, span{from, from + size, name})
	m.counts.Allocs++
	m.counts.Blocks++
	m.counts.Used += size
	m.counts.Peak = max(m.counts.Peak, m.counts.Used)
	return seg, nil
}

func (m *model) remove(seg *segment, p gpu.Ptr) {
	at := seg.after(uint64(p - seg.base))
	m.counts.Frees++
	m.counts.Blocks--
	m.counts.Used -= seg.spans[at].to - seg.spans[at].from
	seg.spans = slices.Delete(seg.spans, at, at+1)
}

// after returns the index of the first span that ends after an offset.
func (s *segment) after(offset uint64) int {
	return sort.Search(len(s.spans), func(i int) bool { return s.spans[i].to > offset })
}

// holes yields the size of each hole.
func (m *model) holes() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, seg := range slices.Backward(m.segments) {
			end := seg.size
			for _, s := range slices.Backward(seg.spans) {
				if s.to < end && !yield(end-s.to) {
					return
				}
				end = s.from
			}
			if end > 0 && !yield(end) {
				return
			}
		}
	}
}

func (m *model) fits(size uint64) bool {
	if size > m.counts.Capacity-m.counts.Used {
		return false
	}
	for hole := range m.holes() {
		if hole >= size {
			return true
		}
	}
	return false
}

// unusedBytes returns the bytes in segments that have no block.
func (m *model) unusedBytes() (size uint64) {
	for _, seg := range m.segments {
		if len(seg.spans) == 0 {
			size += seg.size
		}
	}
	return size
}

// room returns the largest segment that the limit allows, once the unused ones have gone.
func (m *model) room() uint64 { return sat.Sub(m.limit, m.counts.Capacity-m.unusedBytes()) }

func (m *model) stats() allocators.Stats {
	s := m.counts
	s.Free = s.Capacity - s.Used
	for hole := range m.holes() {
		s.Holes++
		s.LargestHole = max(s.LargestHole, hole)
	}
	return s
}
