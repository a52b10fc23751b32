package arenas

import (
	"github.com/allocheck/allocheck/allocators/bump"
	"github.com/allocheck/allocheck/internal/machine"
)

// Bump returns the target for package bump's Arena, in every variant.
func Bump() machine.Target {
	return New(Growing, func(b Bounds) (Arena, error) {
		var options []bump.Option
		if b.Buffer != nil {
			options = append(options, bump.Buffer(b.Buffer))
		}
		if b.Limit != 0 {
			options = append(options, bump.Limit(b.Limit))
		}
		a, err := bump.NewArena(options...)
		return bumpArena{a}, err
	})
}

type bumpArena struct{ *bump.Arena }

func (a bumpArena) Words(count int) ([]uint64, error) { return bump.TryMake[uint64](a.Arena, count) }
func (a bumpArena) Triples(count int) ([][3]byte, error) {
	return bump.TryMake[[3]byte](a.Arena, count)
}
func (a bumpArena) Cells(count int) ([]Cell, error) { return bump.TryMake[Cell](a.Arena, count) }
func (a bumpArena) Node() (*Node, error)            { return bump.TryNew[Node](a.Arena) }

func (a bumpArena) Mark() func() error {
	m := a.Arena.Mark()
	return func() error { return a.Rewind(m) }
}
