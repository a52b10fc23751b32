package treap

import (
	"fmt"
	"math/bits"

	"github.com/allocheck/allocheck/allocators"
)

// An Option adjusts a heap. One that makes no sense is reported by New or Map.
type Option func(*config)

type config struct {
	granule          int
	worstFit, locked bool
}

// Granule rounds every block, header included, up to a multiple of size, and aligns the caller's
// bytes to size. It must be a power of two, and is 16 by default.
func Granule(size int) Option { return func(c *config) { c.granule = size } }

// WorstFit takes every block from the largest hole, the lowest of equals.
func WorstFit() Option { return func(c *config) { c.worstFit = true } }

// Locked makes every method safe for concurrent use, behind one mutex.
func Locked() Option { return func(c *config) { c.locked = true } }

func configure(opts []Option) (config, error) {
	c := config{granule: 16}
	for _, opt := range opts {
		if opt == nil {
			return c, fmt.Errorf("treap: %w: an Option is nil", allocators.ErrOption)
		}
		opt(&c)
	}
	if !powerOfTwo(c.granule) {
		return c, fmt.Errorf("treap: %w: the granule %d is not a power of two", allocators.ErrOption, c.granule)
	}
	return c, nil
}

func powerOfTwo(n int) bool { return bits.OnesCount(uint(max(n, 0))) == 1 }
