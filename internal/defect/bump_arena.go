package defect

import (
	"math"
	"slices"
	"unsafe"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/kinds/arenas"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/props"
)

// bumper is an arena over one buffer, with marks and releases. Values with pointers come from the Go
// heap, and take as much off the end of the buffer.
type bumper struct {
	self   bumperMethods
	memory []byte
	bumperMoment
	marks    []*bumperMoment
	releases []func()
	counts   allocators.Stats
	closed   bool
}

type bumperMoment struct{ offset, typed, blocks, owed int }

type bumperMethods interface {
	sizeOf(count, unit int) (int, error)
	advance(padding, size int) bool
	newCells(count int) []arenas.Cell
	runReleases(keep int)
	forgetMarks(after bumperMoment)
	empty()
}

func bumperTarget(replace func(*bumper) bumperMethods) props.Target {
	return wrapTarget(arenas.New(arenas.Buffered, func(b arenas.Bounds) (arenas.Arena, error) {
		memory := b.Buffer[-addressOf(b.Buffer)%8:]
		a := &bumper{memory: memory[:len(memory)&^7]}
		clear(a.memory)
		a.self = replace(a)
		return a, nil
	}))
}

func wrapTarget(t machine.Target) props.Target { return props.Target(handle.Wrap(t)) }

// castBytes is sound for aligned bytes and a T without pointers.
func castBytes[T any](b []byte) []T {
	var v T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(v)))
}

func (a *bumper) room() int { return (len(a.memory)-a.typed)&^7 - a.offset }

func (a *bumper) sizeOf(count, unit int) (int, error) {
	if count < 0 || count > math.MaxInt/unit {
		return 0, allocators.ErrSize
	}
	return count * unit, nil
}

func (a *bumper) advance(padding, size int) bool {
	if size > a.room()-padding {
		return false
	}
	a.offset += padding + roundUp(size, 8)
	return true
}

func (a *bumper) count(granted bool) error {
	if !granted {
		a.counts.Refusals++
		return allocators.ErrNoSpace
	}
	a.blocks++
	a.counts.Allocs++
	a.counts.Peak = max(a.counts.Peak, uint64(a.offset+a.typed))
	return nil
}

func (a *bumper) AllocAligned(size, align int) ([]byte, error) {
	switch {
	case a.closed:
		return nil, allocators.ErrClosed
	case size < 0:
		return nil, allocators.ErrSize
	case size == 0:
		return nil, nil
	}
	padding := int(-(addressOf(a.memory) + uintptr(a.offset)) % uintptr(align))
	start := a.offset + padding
	if err := a.count(a.self.advance(padding, size)); err != nil {
		return nil, err
	}
	return a.memory[start:][:size:size], nil
}

func (a *bumper) Alloc(size int) ([]byte, error)       { return a.AllocAligned(size, 8) }
func (a *bumper) Words(count int) ([]uint64, error)    { return bumperMake[uint64](a, count, 8) }
func (a *bumper) Triples(count int) ([][3]byte, error) { return bumperMake[[3]byte](a, count, 3) }

func bumperMake[T any](a *bumper, count, unit int) ([]T, error) {
	size, err := a.self.sizeOf(count, unit)
	if err != nil {
		return nil, err
	}
	b, err := a.Alloc(size)
	return castBytes[T](b), err
}

// charge takes the room for a value with pointers.
func (a *bumper) charge(size int) error {
	granted := size <= a.room()
	if granted {
		a.typed += roundUp(size, 8)
	}
	return a.count(granted)
}

func (a *bumper) Cells(count int) ([]arenas.Cell, error) {
	const unit = int(unsafe.Sizeof(arenas.Cell{}))
	size, err := a.self.sizeOf(count, unit)
	if err != nil || size == 0 {
		return nil, err
	}
	if size < 0 {
		return nil, allocators.ErrSize
	}
	if err := a.charge(size); err != nil {
		return nil, err
	}
	return a.self.newCells(size / unit), nil
}

func (a *bumper) newCells(count int) []arenas.Cell { return make([]arenas.Cell, count) }

func (a *bumper) Node() (*arenas.Node, error) {
	return new(arenas.Node), a.charge(int(unsafe.Sizeof(arenas.Node{})))
}

func (a *bumper) Defer(release func()) {
	a.releases = append(a.releases, release)
	a.owed++
}

// runReleases defers them, oldest first, so that they run newest first whatever panics.
func (a *bumper) runReleases(keep int) {
	for _, release := range a.releases[keep:] {
		defer release()
	}
	a.releases = a.releases[:keep]
}

func (a *bumper) Mark() func() error {
	mark := new(a.bumperMoment)
	a.marks = append(a.marks, mark)
	return func() error {
		if !slices.Contains(a.marks, mark) {
			return allocators.ErrBadBlock
		}
		a.self.forgetMarks(*mark)
		defer a.goBack(*mark)
		a.self.runReleases(mark.owed)
		return nil
	}
}

func (a *bumper) forgetMarks(after bumperMoment) {
	a.marks = slices.DeleteFunc(a.marks, func(m *bumperMoment) bool { return m.blocks > after.blocks || m.owed > after.owed })
}

func (a *bumper) goBack(to bumperMoment) {
	clear(a.memory[to.offset:a.offset])
	a.bumperMoment = to
}

func (a *bumper) empty() { a.goBack(bumperMoment{}) }

func (a *bumper) Reset() {
	a.marks = nil
	defer a.self.empty()
	a.self.runReleases(0)
}

func (a *bumper) Close() error {
	a.closed = true
	a.Reset()
	return nil
}

// Trim has nothing to give back.
func (a *bumper) Trim() {}

func (a *bumper) Validate() error {
	if a.room() < 0 {
		return allocators.ErrCorrupt
	}
	return nil
}

func (a *bumper) Stats() allocators.Stats {
	s := a.counts
	s.Capacity, s.Used, s.Free = uint64(len(a.memory)), uint64(a.offset+a.typed), uint64(a.room())
	s.Blocks, s.Holes, s.LargestHole = a.blocks, min(a.room(), 1), s.Free
	return s
}
