package bestfit

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/allocheck/allocheck/allocators"
)

// An Option adjusts an allocator. One that makes no sense is reported by New.
type Option func(*config)

type config struct {
	base, granule uint64
	locked        bool
}

// Base sets the offset at which the region starts, such as a device address. It is 0 by default,
// and must be a multiple of the granule. Offsets and their alignment include it.
func Base(offset uint64) Option { return func(c *config) { c.base = offset } }

// Granule rounds every block up to a multiple of size, and so aligns it to size. It must be a power
// of two, and is 1 by default.
func Granule(size uint64) Option { return func(c *config) { c.granule = size } }

// Locked makes every method safe for concurrent use, behind one mutex.
func Locked() Option { return func(c *config) { c.locked = true } }

func configure(capacity uint64, opts []Option) (config, error) {
	c := config{granule: 1}
	for _, opt := range opts {
		if opt == nil {
			return c, fmt.Errorf("bestfit: %w: an Option is nil", allocators.ErrOption)
		}
		opt(&c)
	}
	switch {
	case bits.OnesCount64(c.granule) != 1:
		return c, fmt.Errorf("bestfit: %w: the granule %d is not a power of two", allocators.ErrOption, c.granule)
	case c.base%c.granule != 0:
		return c, fmt.Errorf("bestfit: %w: the base %d is not a multiple of the granule %d", allocators.ErrOption, c.base, c.granule)
	case capacity < c.granule:
		return c, fmt.Errorf("bestfit: %w: a capacity of %d is less than one granule of %d", allocators.ErrOption, capacity, c.granule)
	case capacity-1 > math.MaxUint64-c.base:
		return c, fmt.Errorf("bestfit: %w: %d bytes from the base %d run past 64 bits", allocators.ErrOption, capacity, c.base)
	}
	return c, nil
}
