package examples_test

import (
	"reflect"
	"testing"

	"github.com/lesismal/nbio/mempool"

	"github.com/allocheck/allocheck/props"
)

// forNbio describes any of nbio's pools. Each wants back the pointer that it gave, which a Heap has no place for.
func forNbio(open func() mempool.Allocator) props.Target {
	return props.ForRanges(props.Promises{MaxSize: 1 << 16, Concurrent: true}, func(uint64) (props.Ranges[*[]byte], error) {
		a := open()
		return props.Ranges[*[]byte]{
			Alloc:   func(size uint64) (*[]byte, error) { return a.Malloc(int(size)), nil },
			Realloc: func(b *[]byte, size uint64) (*[]byte, error) { return a.Realloc(b, int(size)), nil },
			Free:    func(b *[]byte) error { a.Free(b); return nil },
			Bytes:   func(b *[]byte) []byte { return *b },
			Offset:  func(b *[]byte) uint64 { return uint64(reflect.ValueOf(*b).Pointer()) },
		}, nil
	})
}

func TestNbioMemPool(t *testing.T) {
	props.Check(t, forNbio(func() mempool.Allocator { return mempool.New(1024, 1<<15) }), seeded...)
}

func TestNbioAligned(t *testing.T) { props.Check(t, forNbio(mempool.NewAligned), seeded...) }
func TestNbioSTD(t *testing.T)     { props.Check(t, forNbio(mempool.NewSTD), seeded...) }
