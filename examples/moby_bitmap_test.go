package examples_test

import (
	"fmt"
	"testing"

	"github.com/docker/docker/libnetwork/bitmap"

	"github.com/allocheck/allocheck/props"
)

// forMobyBitmap describes the run-length encoded bitmap behind Docker's addresses. A serial search starts
// after the bit last set, and any other at 0.
func forMobyBitmap(serial bool, fit props.Fit) props.Target {
	p := props.Promises{MinCapacity: 1, MaxCapacity: 300, MaxSize: 1, NoZeroSize: true, Bounded: true, Full: bitmap.ErrNoBitAvailable, Fit: fit}
	return props.ForRanges(p, func(capacity uint64) (props.Ranges[uint64], error) {
		b := bitmap.New(capacity)
		return props.Ranges[uint64]{
			Alloc:   func(uint64) (uint64, error) { return b.SetAny(serial) },
			AllocAt: func(bit, _ uint64) (uint64, error) { return bit, b.Set(bit) },
			Free:    b.Unset,
			Offset:  func(bit uint64) uint64 { return bit },
			Validate: func() error {
				free := capacity
				for bit := range capacity {
					if b.IsSet(bit) {
						free--
					}
				}
				if free != b.Unselected() {
					return fmt.Errorf("%d bits are unset, and Unselected says %d", free, b.Unselected())
				}
				return nil
			},
		}, nil
	})
}

func TestMobyBitmap(t *testing.T)       { props.Check(t, forMobyBitmap(false, props.FirstFit), seeded...) }
func TestMobyBitmapSerial(t *testing.T) { props.Check(t, forMobyBitmap(true, props.AnyFit), seeded...) }
