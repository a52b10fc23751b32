package zerocopy

import (
	"errors"
	"fmt"
	"math"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/gpu"
)

// An error wraps one of these, or one of the device's, or from package allocators ErrSize (a size
// or count that is not the one declared), ErrOption or ErrClosed.
var (
	// ErrOutside means a part outside its tensor, a slot outside its block, or a range that runs past
	// the last address.
	ErrOutside = errors.New("out of range")
	// ErrOverlap means slots or argument blocks that share a byte, or a copy on to its own source.
	ErrOverlap = errors.New("overlap")
	// ErrNull means a buffer, placeholder or argument block at address 0.
	ErrNull = errors.New("null address")
	// ErrUnbound means a Finish with no Bind in force.
	ErrUnbound = errors.New("not bound")
)

var errClosed = fmt.Errorf("zerocopy: the table is %w", allocators.ErrClosed)

// checkRange checks that size bytes can lie at an address.
func checkRange(at gpu.Ptr, size int) error {
	switch {
	case size < 0:
		return fmt.Errorf("%d bytes: %w", size, allocators.ErrSize)
	case at == 0:
		return ErrNull
	case gpu.Ptr(size) > math.MaxUint64-at:
		return fmt.Errorf("%d bytes at %v overflow: %w", size, at, ErrOutside)
	}
	return nil
}
