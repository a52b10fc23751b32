package differential

import (
	"math"
	"slices"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/bestfit"
	"github.com/allocheck/allocheck/allocators/treap"
	"github.com/allocheck/allocheck/internal/base/addr"
	"github.com/allocheck/allocheck/model"
)

// A Block is what a Pair grants. The zero Block is an empty one.
type Block struct {
	Bytes  []byte
	offset uint64 // as the model counts; 0 for an empty block
	handle bestfit.Block
}

// page is the largest alignment that may be asked of a Pair.
const page = 4096

// PagedSlice returns size bytes that start skew bytes past a multiple of 4096, so that aligned blocks
// get the same offsets in every run.
func PagedSlice(size, skew int) []byte {
	memory := make([]byte, size+page)
	return memory[(uint64(skew)-addr.Of(memory))%page:][:size:size]
}

// A region is memory whose first byte has the offset base. That offset and its address are equal modulo
// page, so that an aligned offset is an aligned address.
type region struct {
	memory []byte
	base   uint64
}

func newRegion(size, skew int) region { return region{PagedSlice(size, skew), uint64(skew)} }

func (r region) block(b []byte, err error) (Block, error) {
	if len(b) == 0 {
		return Block{}, err
	}
	return Block{Bytes: b, offset: r.base + addr.Of(b) - addr.Of(r.memory)}, err
}

// Treap returns a treap heap with a policy of FirstFit or WorstFit, and its model. The capacity is a
// multiple of the granule.
func Treap(capacity, granule int, policy model.Policy) (*Pair, error) {
	name, opts := "treap", []treap.Option{treap.Granule(granule)}
	if policy == model.WorstFit {
		name, opts = "treap/worst-fit", append(opts, treap.WorstFit())
	}
	r := newRegion(capacity, -treap.Overhead&(granule-1))
	h, err := treap.New(r.memory, opts...)
	return &Pair{
		name: name, memory: r.memory, subject: treapSubject{h, r}, maxSize: math.MaxInt/granule*granule - treap.Overhead,
		model: &model.Allocator{Policy: policy, Base: r.base, Capacity: uint64(capacity), Granule: uint64(granule), Overhead: treap.Overhead},
	}, err
}

type treapSubject struct {
	*treap.Heap
	region
}

func (s treapSubject) alloc(size, align int) (Block, error) {
	if align == 0 {
		return s.block(s.Alloc(size))
	}
	return s.block(s.AllocAligned(size, align))
}

func (s treapSubject) realloc(b Block, size int) (Block, error) {
	return s.block(s.Realloc(b.Bytes, size))
}

func (s treapSubject) free(b Block) error { return s.Free(b.Bytes) }

func (s treapSubject) reset() { s.Reset() }

func (s treapSubject) holes() []allocators.Hole {
	holes := slices.Collect(s.Holes())
	for i := range holes {
		holes[i].Offset += s.base
	}
	return holes
}

// BestFit returns best fit over a plain buffer, and its model. The capacity is a multiple of the
// granule. The base is one granule, so that an aligned block needs padding even at the start.
func BestFit(capacity, granule int) (*Pair, error) {
	r := newRegion(capacity, granule)
	a, err := bestfit.New(uint64(capacity), bestfit.Granule(uint64(granule)), bestfit.Base(r.base))
	return &Pair{
		name: "bestfit", memory: r.memory, subject: bestfitSubject{a, r}, maxSize: math.MaxInt,
		model: alwaysMoves{&model.Allocator{Policy: model.BestFit, Base: r.base, Capacity: uint64(capacity), Granule: uint64(granule)}},
	}, err
}

type bestfitSubject struct {
	*bestfit.Allocator
	region
}

func (s bestfitSubject) alloc(size, align int) (b Block, err error) {
	if align == 0 {
		b.handle, err = s.Alloc(uint64(size))
	} else {
		b.handle, err = s.AllocAligned(uint64(size), uint64(align))
	}
	if b.handle.Size() > 0 {
		b.offset = b.handle.Offset()
		b.Bytes = s.memory[b.offset-s.base:][:size:size]
	}
	return b, err
}

func (s bestfitSubject) realloc(b Block, size int) (Block, error) { return move(s, b, size) }

func (s bestfitSubject) free(b Block) error { return s.Free(b.handle) }

func (s bestfitSubject) reset() { s.Reset() }

func (s bestfitSubject) holes() []allocators.Hole { return slices.Collect(s.Holes()) }

// move is Realloc for an allocator that has none.
func move(s subject, old Block, size int) (Block, error) {
	b, err := s.alloc(size, 0)
	if err != nil {
		return Block{}, err
	}
	copy(b.Bytes, old.Bytes)
	return b, s.free(old)
}

// alwaysMoves is the model of an allocator whose Realloc is move.
type alwaysMoves struct{ reference }

func (m alwaysMoves) Realloc(old, size uint64) (uint64, error) {
	offset, err := m.AllocAligned(size, 1)
	if err != nil {
		return 0, err
	}
	return offset, m.Free(old)
}
