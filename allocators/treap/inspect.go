package treap

import (
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/allocheck/allocheck/allocators"
)

// Memory returns the region that blocks and holes tile, or nil after Close. Offsets count from its
// start. It is for bounds checks and the like: to write outside a block may overwrite a header.
func (h *Heap) Memory() (memory []byte) {
	h.exclusively(func(h *Heap) { memory = h.memory })
	return memory
}

// Stats returns the statistics. The largest request that can be granted is LargestHole less [Overhead].
func (h *Heap) Stats() (s allocators.Stats) {
	h.exclusively(func(h *Heap) { s = h.stats() })
	return s
}

func (h *Heap) stats() allocators.Stats {
	return allocators.Stats{
		Capacity: uint64(len(h.memory)), Used: uint64(h.used), Free: uint64(len(h.memory) - h.used),
		LargestHole: uint64(h.holes.largest()), Peak: uint64(h.peak), Blocks: h.blocks(), Holes: h.holes.count,
		Allocs: h.allocs, Frees: h.frees, Reallocs: h.reallocs, Refusals: h.refusals,
	}
}

func (h *Heap) blocks() int { return int(h.allocs - h.frees - h.dropped) }

// Holes yields the holes, lowest first. The body of the loop may call the heap: each turn yields the
// hole that then starts next after the last one's start.
func (h *Heap) Holes() iter.Seq[allocators.Hole] {
	return func(yield func(allocators.Hole) bool) {
		for offset, size := h.holeAfter(-1); size != 0; offset, size = h.holeAfter(offset) {
			if !yield(allocators.Hole{Offset: uint64(offset), Size: uint64(size)}) {
				return
			}
		}
	}
}

// holeAfter returns the first hole that starts after start. Its size is 0 if there is none.
func (h *Heap) holeAfter(start int) (offset, size int) {
	h.exclusively(func(h *Heap) {
		if h.memory != nil {
			n := h.holes.before(start).next
			offset, size = n.offset, n.size
		}
	})
	return offset, size
}

// Dump writes a summary, and then a line for each block and hole. Where a header has been
// overwritten it says so, and goes on from the next hole. The error is that of w.
func (h *Heap) Dump(w io.Writer) error {
	var text string
	h.exclusively(func(h *Heap) { text = h.describe() })
	_, err := io.WriteString(w, text)
	return err
}

func (h *Heap) describe() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d of %d bytes used; blocks %d, holes %d\n", h.used, len(h.memory), h.blocks(), h.holes.count)
	for s := range h.stretches {
		fmt.Fprintf(&text, "%10d %10d  ", s.offset, s.room)
		switch {
		case s.free:
			text.WriteString("hole\n")
		case s.size == 0:
			text.WriteString("header overwritten\n")
		default:
			fmt.Fprintf(&text, "block of %d\n", s.size)
		}
	}
	return text.String()
}

// A stretch is a hole, a block, or what lies between a bad header and the next hole.
type stretch struct {
	offset, room int
	size         int // of a block
	free         bool
}

// stretches yields the whole region in order.
func (h *Heap) stretches(yield func(stretch) bool) {
	next := h.holes.origin.next
	for offset := 0; offset < len(h.memory); {
		s := stretch{offset: offset, room: min(next.offset, len(h.memory)) - offset}
		if s.room == 0 {
			s.room, s.free, next = next.size, true, next.next
		} else if size := h.sizeWithin(offset, s.room); size != 0 {
			s.room, s.size = h.room(size), size
		}
		if !yield(s) {
			return
		}
		offset += s.room
	}
}

// sizeWithin returns the size of the block at offset, or 0 unless one is there that fits in room.
func (h *Heap) sizeWithin(offset, room int) int {
	if room <= Overhead {
		return 0
	}
	if size := h.signedSize(offset); uint(size) <= uint(room-Overhead) {
		return size
	}
	return 0
}
