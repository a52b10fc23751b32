package deep

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/allocheck/allocheck/props"
)

type tier int

const (
	small  tier = iota // cells of a size class, cut from chunks
	medium             // runs of pages, each with a header
	large              // memory of its own, which a cache keeps for a while
	tiers
)

const (
	leastCell  = 16
	classes    = 14 // powers of two, but for the last, which ends with the tier
	leastChunk = 1024
	runHeader  = 24
)

// A tieredHeap grows on demand. The room of a block is the memory set aside for it, and the tier of a
// block follows from its length.
type tieredHeap struct {
	self  tieredMethods
	rooms map[*byte][]byte // of the live blocks, by their first byte

	chunk   []byte // the newest
	cut     int    // bytes of it that have become cells
	unused  int    // bytes left over at the ends of older chunks
	cells   [classes][][]byte
	runs    [][]byte
	cache   [][]byte
	hotCell []byte // kept at hand for the next request of lastSize

	held, live, spare [tiers]int // bytes: taken from the system, in rooms, and in the lists above

	lastSize, streak int
	justFreed        bool
	stage            int // how many of the known sizes have just been asked for
	frees            int // since the last sweep
}

// tieredMethods are those that a defect can replace.
type tieredMethods interface {
	tierOfRequest(size int) tier
	tierOfBlock(b []byte) tier
	move(to, from []byte)
	keepAtHand(class int)
	prepareCell(class int)
	cacheOrTrim(room []byte)
	sweepCells()
}

func (h *tieredHeap) describe() props.Heap {
	h.rooms = map[*byte][]byte{}
	return props.Heap{Alloc: h.alloc, Realloc: h.realloc, Free: h.free, Validate: h.validate, Footprint: h.footprint}
}

func tierOf(size int) tier {
	switch {
	case size < smallLimit:
		return small
	case size+runHeader <= mediumLimit:
		return medium
	}
	return large
}

func (*tieredHeap) tierOfRequest(size int) tier { return tierOf(size) }
func (*tieredHeap) tierOfBlock(b []byte) tier   { return tierOf(len(b)) }

func classOf(size int) int   { return bits.Len(uint(size-1) / leastCell) }
func cellSize(class int) int { return min(leastCell<<class, smallLimit-1) }

func (h *tieredHeap) alloc(size int) ([]byte, error) {
	var room []byte
	t, start := h.self.tierOfRequest(size), 0
	h.countStreak(size)
	switch t {
	case small:
		room = h.takeCell(classOf(size))
	case medium:
		room, start = h.takeRoom(medium, &h.runs, roundUp(size+runHeader, pageSize)), runHeader
	default:
		room = h.takeRoom(large, &h.cache, size)
	}
	h.live[t] += len(room)
	h.rooms[&room[start]] = room
	h.followKnownSizes(size)
	return room[start : start+size : start+size], nil
}

func (h *tieredHeap) free(b []byte) error {
	room, ok := h.rooms[&b[0]]
	if !ok {
		return errNotLive
	}
	delete(h.rooms, &b[0])
	h.justFreed = true
	t := h.self.tierOfBlock(b)
	h.live[t] -= len(room)
	switch t {
	case small:
		h.keep(small, &h.cells[classOf(len(room))], room)
	case medium:
		h.keep(medium, &h.runs, room)
	default:
		h.self.cacheOrTrim(room)
	}
	if h.frees++; h.frees == SweepEvery {
		h.frees = 0
		h.release(medium, &h.runs)
		h.release(large, &h.cache)
		h.self.sweepCells()
	}
	return nil
}

func (h *tieredHeap) realloc(b []byte, size int) ([]byte, error) {
	if tierOf(size) == small && tierOf(len(b)) == small && classOf(size) == classOf(len(b)) {
		return h.rooms[&b[0]][:size:size], nil
	}
	moved, err := h.alloc(size)
	if err != nil {
		return nil, err
	}
	h.self.move(moved, b)
	return moved, h.free(b)
}

func (*tieredHeap) move(to, from []byte) {
	if len(to) <= copyLimit {
		copy(to, from)
	} else {
		copyPages(to, from)
	}
}

// copyPages stands for the remapping that a real heap would do.
func copyPages(to, from []byte) {
	for page := range slices.Chunk(from, pageSize) {
		to = to[copy(to, page):]
	}
}

func (h *tieredHeap) keep(t tier, list *[][]byte, room []byte) {
	*list = append(*list, room)
	h.spare[t] += len(room)
}

func (h *tieredHeap) release(t tier, list *[][]byte) {
	h.held[t] -= h.spare[t]
	*list, h.spare[t] = nil, 0
}

// takeRoom reuses a room only if it has that very size, so that a cycle of requests settles at once.
func (h *tieredHeap) takeRoom(t tier, list *[][]byte, size int) []byte {
	for i, room := range slices.Backward(*list) {
		if len(room) == size {
			*list = slices.Delete(*list, i, i+1)
			h.spare[t] -= size
			return room
		}
	}
	h.held[t] += size
	return make([]byte, size)
}

func (h *tieredHeap) cacheOrTrim(room []byte) {
	if h.spare[large]+len(room) <= cacheLimit {
		h.keep(large, &h.cache, room)
	} else {
		h.release(large, &h.cache)
		h.held[large] -= len(room)
	}
}

func (h *tieredHeap) takeCell(class int) (cell []byte) {
	if h.hotCell != nil {
		cell, h.hotCell = h.hotCell, nil
	} else {
		h.refill(class)
		cell = pop(&h.cells[class])
	}
	h.spare[small] -= len(cell)
	if h.streak >= HotAfter && h.lastSize >= leastHot {
		h.refill(class)
		h.self.keepAtHand(class)
	}
	return cell
}

func (h *tieredHeap) keepAtHand(class int) { h.hotCell = pop(&h.cells[class]) }

func (h *tieredHeap) refill(class int) {
	if len(h.cells[class]) == 0 {
		h.keep(small, &h.cells[class], h.nextCell(class))
		h.cut += cellSize(class)
	}
}

// nextCell returns the memory after the cut, in a new chunk if too little is left.
func (h *tieredHeap) nextCell(class int) []byte {
	size := cellSize(class)
	if left := len(h.chunk) - h.cut; left < size {
		h.unused += left
		h.chunk, h.cut = make([]byte, max(2*size, leastChunk)), 0
		h.held[small] += len(h.chunk)
	}
	return h.chunk[h.cut : h.cut+size]
}

// countStreak looks for a caller that takes and frees one size in turn, which the fast path is for.
func (h *tieredHeap) countStreak(size int) {
	if size != h.lastSize || !h.justFreed {
		if h.hotCell != nil {
			list := &h.cells[classOf(h.lastSize)]
			*list, h.hotCell = append(*list, h.hotCell), nil
		}
		h.lastSize, h.streak = size, 0
	}
	h.streak, h.justFreed = min(h.streak+1, HotAfter), false
}

// followKnownSizes has a cell ready for the next round, once a caller has asked for all of the known sizes.
func (h *tieredHeap) followKnownSizes(size int) {
	switch {
	case size == firstSize:
		h.stage = 1
	case h.stage == 1 && size == secondSize:
		h.stage = 2
	case h.stage == 2 && size == thirdSize:
		h.stage = 3
	case h.stage == 3 && size == fourthSize:
		h.stage = 4
	case h.stage == 4 && size == fifthSize:
		h.stage = 0
		h.self.prepareCell(classOf(firstSize))
	default:
		h.stage = 0
	}
}

func (h *tieredHeap) prepareCell(class int) { h.refill(class) }

// sweepCells starts over with the newest chunk, if no cell is in use.
func (h *tieredHeap) sweepCells() {
	if h.live[small] == 0 {
		h.cells, h.hotCell, h.cut, h.unused = [classes][][]byte{}, nil, 0, 0
		h.held[small], h.spare[small] = len(h.chunk), 0
	}
}

func (h *tieredHeap) footprint() uint64 {
	return uint64(h.held[small] + h.held[medium] + h.held[large])
}

func (h *tieredHeap) validate() error {
	listed := len(h.hotCell)
	for class, list := range h.cells {
		listed += len(list) * cellSize(class)
	}
	if listed != h.spare[small] {
		return fmt.Errorf("the free cells have %d bytes, and are counted as %d", listed, h.spare[small])
	}
	uncut := [tiers]int{small: h.unused + len(h.chunk) - h.cut}
	for t := range tiers {
		if h.live[t] < 0 || h.live[t]+h.spare[t]+uncut[t] != h.held[t] {
			return fmt.Errorf("tier %d holds %d bytes: %d live, %d spare and %d uncut", t, h.held[t], h.live[t], h.spare[t], uncut[t])
		}
	}
	return nil
}
