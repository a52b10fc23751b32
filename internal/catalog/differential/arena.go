package differential

import (
	"errors"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/bump"
	"github.com/allocheck/allocheck/model"
)

// Bump returns a bump arena over a buffer, and its model. The capacity is a multiple of 8. Free
// does nothing, so room comes back only with Reset.
func Bump(capacity int) (*Pair, error) {
	r := newRegion(capacity, 8)
	a, err := bump.NewArena(bump.Buffer(r.memory))
	return &Pair{
		name: "bump", memory: r.memory, subject: bumpSubject{a, r}, maxSize: max(bump.MaxSize, capacity),
		model: alwaysMoves{arenaModel{&model.Arena{Base: r.base, Capacity: uint64(capacity)}}},
	}, err
}

type bumpSubject struct {
	*bump.Arena
	region
}

func (s bumpSubject) alloc(size, align int) (Block, error) {
	if align == 0 {
		return s.block(s.Alloc(size))
	}
	return s.block(s.AllocAligned(size, align))
}

func (s bumpSubject) realloc(b Block, size int) (Block, error) { return move(s, b, size) }

func (bumpSubject) free(Block) error { return nil }

func (s bumpSubject) reset() { s.Reset() }

// holes lists none, on either side: an arena's one hole shows in its statistics.
func (bumpSubject) holes() []allocators.Hole { return nil }

type arenaModel struct{ *model.Arena }

func (arenaModel) Realloc(uint64, uint64) (uint64, error) { return 0, errors.ErrUnsupported }

func (arenaModel) Free(uint64) error { return nil }

func (arenaModel) Holes() []allocators.Hole { return nil }
