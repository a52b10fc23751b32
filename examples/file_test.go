package examples_test

import (
	"testing"

	"modernc.org/file"

	"github.com/allocheck/allocheck/props"
)

// The allocator hands out offsets in a file, which grows on demand.
func openFile(uint64) (props.Ranges[int64], error) {
	f, err := file.Mem("")
	if err != nil {
		return props.Ranges[int64]{}, err
	}
	a, err := file.NewAllocator(f)
	return props.Ranges[int64]{
		Alloc:    func(size uint64) (int64, error) { return a.Alloc(int64(size)) },
		Realloc:  func(off int64, size uint64) (int64, error) { return a.Realloc(off, int64(size)) },
		Offset:   func(off int64) uint64 { return uint64(off) },
		Validate: func() error { return a.Verify(nil) },
		Free:     a.Free, Close: a.Close,
	}, err
}

// It refuses 0 bytes, and Realloc to 0 is a Free that leaves no block to go on with: hence NoZeroSize.
func TestModerncFile(t *testing.T) {
	props.Check(t, props.ForRanges(props.Promises{Align: file.AllocAlign, NoZeroSize: true}, openFile), seeded...)
}
