package defect

import (
	"math"
	"slices"
	"unsafe"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/internal/base/addr"
	"github.com/allocheck/allocheck/internal/kinds/arenas"
	"github.com/allocheck/allocheck/props"
)

// A bumpArena is an arena over one buffer, with marks and releases. Values with pointers come from the Go
// heap, and take as much off the end of the buffer.
type bumpArena struct {
	self   bumpArenaMethods
	memory []byte
	arenaPosition
	marks    []*arenaPosition
	releases []func()
	counts   allocators.Stats
	closed   bool
}

// An arenaPosition is what a mark saves.
type arenaPosition struct {
	offset, typed       int // bytes taken from the start of the buffer, and for values with pointers
	blocks, numReleases int
}

type bumpArenaMethods interface {
	sizeOf(count, unit int) (int, error)
	advance(padding, size int) bool
	newCells(count int) []arenas.Cell
	runReleases(keep int)
	forgetMarks(after arenaPosition)
	freeAll()
}

func bumpArenaTarget(replace func(*bumpArena) bumpArenaMethods) props.Target {
	return wrapTarget(arenas.New(arenas.Buffered, func(b arenas.Bounds) (arenas.Arena, error) {
		memory := b.Buffer[-addr.Of(b.Buffer)%8:]
		a := &bumpArena{memory: memory[:len(memory)&^7]}
		clear(a.memory)
		a.self = replace(a)
		return a, nil
	}))
}

// castBytes is sound for aligned bytes and a T without pointers.
func castBytes[T any](b []byte) []T {
	var v T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(v)))
}

func (a *bumpArena) room() int { return (len(a.memory)-a.typed)&^7 - a.offset }

func (a *bumpArena) sizeOf(count, unit int) (int, error) {
	if count < 0 || count > math.MaxInt/unit {
		return 0, allocators.ErrSize
	}
	return count * unit, nil
}

func (a *bumpArena) advance(padding, size int) bool {
	if size > a.room()-padding {
		return false
	}
	a.offset += padding + roundUp(size, 8)
	return true
}

// record counts a request in the statistics, and returns its error.
func (a *bumpArena) record(granted bool) error {
	if !granted {
		a.counts.Refusals++
		return allocators.ErrNoSpace
	}
	a.blocks++
	a.counts.Allocs++
	a.counts.Peak = max(a.counts.Peak, uint64(a.offset+a.typed))
	return nil
}

func (a *bumpArena) AllocAligned(size, align int) ([]byte, error) {
	switch {
	case a.closed:
		return nil, allocators.ErrClosed
	case size < 0:
		return nil, allocators.ErrSize
	case size == 0:
		return nil, nil
	}
	padding := int(-(addr.Of(a.memory) + uint64(a.offset)) % uint64(align))
	start := a.offset + padding
	if err := a.record(a.self.advance(padding, size)); err != nil {
		return nil, err
	}
	return a.memory[start:][:size:size], nil
}

func (a *bumpArena) Alloc(size int) ([]byte, error)       { return a.AllocAligned(size, 8) }
func (a *bumpArena) Words(count int) ([]uint64, error)    { return bumpArenaMake[uint64](a, count, 8) }
func (a *bumpArena) Triples(count int) ([][3]byte, error) { return bumpArenaMake[[3]byte](a, count, 3) }

func bumpArenaMake[T any](a *bumpArena, count, unit int) ([]T, error) {
	size, err := a.self.sizeOf(count, unit)
	if err != nil {
		return nil, err
	}
	b, err := a.Alloc(size)
	return castBytes[T](b), err
}

// takeTyped takes the room for a value with pointers.
func (a *bumpArena) takeTyped(size int) error {
	granted := size <= a.room()
	if granted {
		a.typed += roundUp(size, 8)
	}
	return a.record(granted)
}

func (a *bumpArena) Cells(count int) ([]arenas.Cell, error) {
	const unit = int(unsafe.Sizeof(arenas.Cell{}))
	size, err := a.self.sizeOf(count, unit)
	if err != nil || size == 0 {
		return nil, err
	}
	if size < 0 {
		return nil, allocators.ErrSize
	}
	if err := a.takeTyped(size); err != nil {
		return nil, err
	}
	return a.self.newCells(size / unit), nil
}

func (a *bumpArena) newCells(count int) []arenas.Cell { return make([]arenas.Cell, count) }

func (a *bumpArena) Node() (*arenas.Node, error) {
	return new(arenas.Node), a.takeTyped(int(unsafe.Sizeof(arenas.Node{})))
}

func (a *bumpArena) Defer(release func()) {
	a.releases = append(a.releases, release)
	a.numReleases++
}

// runReleases defers them, oldest first, so that they run newest first whatever panics.
func (a *bumpArena) runReleases(keep int) {
	for _, release := range a.releases[keep:] {
		defer release()
	}
	a.releases = a.releases[:keep]
}

func (a *bumpArena) Mark() func() error {
	position := a.arenaPosition
	mark := &position
	a.marks = append(a.marks, mark)
	return func() error {
		if !slices.Contains(a.marks, mark) {
			return allocators.ErrBadBlock
		}
		a.self.forgetMarks(*mark)
		defer a.goBack(*mark)
		a.self.runReleases(mark.numReleases)
		return nil
	}
}

func (a *bumpArena) forgetMarks(after arenaPosition) {
	a.marks = slices.DeleteFunc(a.marks, func(m *arenaPosition) bool { return m.blocks > after.blocks || m.numReleases > after.numReleases })
}

func (a *bumpArena) goBack(to arenaPosition) {
	clear(a.memory[to.offset:a.offset])
	a.arenaPosition = to
}

func (a *bumpArena) freeAll() { a.goBack(arenaPosition{}) }

func (a *bumpArena) Reset() {
	a.marks = nil
	defer a.self.freeAll()
	a.self.runReleases(0)
}

func (a *bumpArena) Close() error {
	a.closed = true
	a.Reset()
	return nil
}

// Trim has nothing to give back.
func (a *bumpArena) Trim() {}

func (a *bumpArena) Validate() error {
	if a.room() < 0 {
		return allocators.ErrCorrupt
	}
	return nil
}

func (a *bumpArena) Stats() allocators.Stats {
	s := a.counts
	s.Capacity, s.Used, s.Free = uint64(len(a.memory)), uint64(a.offset+a.typed), uint64(a.room())
	s.Blocks, s.Holes, s.LargestHole = a.blocks, min(a.room(), 1), s.Free
	return s
}
