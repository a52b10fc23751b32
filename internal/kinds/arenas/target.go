// Package arenas is the machine for bump arenas: typed blocks, marks, releases and the collector.
//
// Every live block is full of bytes that are not zero, and every new one is read whole, so the test
// for zeroes finds overlap too. Over a buffer, each block must lie where model.Arena puts it. An arena
// that grows is checked for what it refuses, and for statistics that agree with each other.
package arenas

import (
	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// An Arena is the thing under test. Its methods mean what those of package bump do.
type Arena interface {
	Alloc(size int) ([]byte, error)
	AllocAligned(size, align int) ([]byte, error)
	Words(count int) ([]uint64, error)
	Triples(count int) ([][3]byte, error)
	Cells(count int) ([]Cell, error)
	Node() (*Node, error)
	Defer(release func())
	Mark() (rewind func() error)
	Reset()
	Trim()
	Stats() allocators.Stats
	Validate() error
	Close() error
}

// A Cell is the simplest type with a pointer.
type Cell struct{ To *Pointee }

// A Node hides its pointers behind other fields, and inside an array.
type Node struct {
	Tag   [3]byte
	Cells [2]Cell
}

// A Pointee is too large for the runtime to pack with others, so it is collected on its own.
type Pointee [32]byte

// Bounds are what an arena is opened with: a buffer, a limit, or neither.
type Bounds struct {
	Buffer []byte
	Limit  int
}

// A Variant says which of the Bounds an arena has. It is the variant of a script.
type Variant uint64

// The variants, and what a script's capacity means in each.
const (
	Buffered Variant = iota // the length of the buffer
	Limited                 // the limit
	Growing                 // only the scale of the sizes
)

type target struct {
	last Variant
	open func(Bounds) (Arena, error)
}

// New returns the target for an arena that has the variants up to last.
func New(last Variant, open func(Bounds) (Arena, error)) machine.Target { return target{last, open} }

const (
	counterGranted = iota
	counterRefused
	counterAbsurd
	counterRewound
	counterReleased
	counterCollected
	counterLive
)

func (t target) Spec() (machine.Spec, error) {
	spec := machine.Spec{Counters: []machine.Counter{
		counterGranted:   {Name: "blocks granted"},
		counterRefused:   {Name: "times full", Never: "a refusal"},
		counterAbsurd:    {Name: "absurd counts", Never: "an absurd count"},
		counterRewound:   {Name: "blocks rewound", Never: "a rewind that frees a block"},
		counterReleased:  {Name: "releases run", Never: "a release"},
		counterCollected: {Name: "pointers kept through a collection", Never: "a collection"},
		counterLive:      {Name: "most live blocks", Peak: true},
	}}
	spec.Params[script.Capacity] = script.Range{Min: 64, Max: 64 << 10, Step: 1}
	spec.Params[script.Variant] = script.Range{Max: uint64(t.last), Step: 1}
	return spec, nil
}

func (t target) Open(env *machine.Env, p script.Params) (machine.Machine, error) {
	m := &arenaMachine{env: env, variant: Variant(p[script.Variant]), capacity: p[script.Capacity], byName: map[script.Name]*mark{}}
	var bounds Bounds
	switch m.variant {
	case Buffered:
		bounds.Buffer = m.newBuffer()
	case Limited:
		bounds.Limit = int(m.capacity)
	}
	var err error
	if m.arena, err = t.open(bounds); err != nil {
		return nil, err
	}
	m.stats = m.arena.Stats()
	return m, nil
}
