package compare

import (
	"errors"
	"fmt"
	"math"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/bestfit"
	"github.com/allocheck/allocheck/allocators/treap"
	"github.com/allocheck/allocheck/internal/base/addr"
	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/kinds/blocks"
)

// An instance is an allocator of one region.
type instance[H any] struct {
	blocks.Ranges[H]
	stats func() allocators.Stats
}

func (w *workload) candidates() []candidate {
	return []candidate{w.treap("treap", blocks.FirstFit), w.treap("treap/worst-fit", blocks.WorstFit), w.bestfit()}
}

func (w *workload) bestfit() *trial[bestfit.Block] {
	t := &trial[bestfit.Block]{workload: w, row: Row{Name: "bestfit"}, fit: blocks.BestFit, scale: scale{granule: w.Granule, unit: 1}}
	if w.Reallocs > 0 {
		// It keeps nothing in its region, so a block's bytes outlast its Free and can be moved.
		t.row.note("it has no Realloc, so a realloc is a Free and then an Alloc")
	}
	t.open = func(capacity uint64) (instance[bestfit.Block], error) {
		a, err := bestfit.New(capacity, bestfit.Granule(w.Granule))
		if err != nil {
			return instance[bestfit.Block]{}, err
		}
		return instance[bestfit.Block]{stats: a.Stats, Ranges: blocks.Ranges[bestfit.Block]{
			Alloc: a.Alloc, AllocAligned: a.AllocAligned, Offset: bestfit.Block.Offset, Free: a.Free,
			Reset: a.Reset, Validate: a.Validate, Close: func() error { return nil },
		}}, nil
	}
	return t
}

func (w *workload) treap(name string, fit blocks.Fit) *trial[[]byte] {
	t := &trial[[]byte]{workload: w, row: Row{Name: name}, fit: fit, inMemory: true}
	t.scale = scale{granule: w.Granule, overhead: treap.Overhead, unit: 1}
	t.open = func(capacity uint64) (instance[[]byte], error) {
		opts := []treap.Option{treap.Granule(int(t.scale.ownGranule()))}
		if fit == blocks.WorstFit {
			opts = append(opts, treap.WorstFit())
		}
		return openTreap(capacity, max(t.scale.align(t.demand.align), t.scale.ownGranule()), opts)
	}
	return t
}

// openTreap returns a heap whose first block has the given alignment, so that aligned blocks get
// the same offsets wherever the system puts the pages.
func openTreap(capacity, align uint64, opts []treap.Option) (instance[[]byte], error) {
	length := sat.Add(capacity, sat.Add(align, treap.Overhead))
	if length > math.MaxInt {
		return instance[[]byte]{}, fmt.Errorf("a region of %d bytes cannot be mapped", length)
	}
	pages, err := treap.Map(int(length), treap.Granule(1))
	if err != nil {
		return instance[[]byte]{}, err
	}
	skip := -(addr.Of(pages.Memory()) + treap.Overhead) & (align - 1)
	h, err := treap.New(pages.Memory()[skip:][:capacity], opts...)
	if err != nil {
		return instance[[]byte]{}, errors.Join(err, pages.Close())
	}
	// On a machine of 32 bits a size may not fit in an int. The largest int is refused just as well.
	toInt := func(n uint64) int { return int(min(n, math.MaxInt)) }
	return instance[[]byte]{stats: h.Stats, Ranges: blocks.Ranges[[]byte]{
		Alloc:        func(size uint64) ([]byte, error) { return h.Alloc(toInt(size)) },
		AllocAligned: func(size, align uint64) ([]byte, error) { return h.AllocAligned(toInt(size), toInt(align)) },
		Realloc:      func(b []byte, size uint64) ([]byte, error) { return h.Realloc(b, toInt(size)) },
		Offset:       addr.Of, Bytes: func(b []byte) []byte { return b },
		Free: h.Free, Reset: h.Reset, Validate: h.Validate, Close: pages.Close,
		Base: addr.Of(h.Memory()), Size: capacity,
	}}, nil
}
