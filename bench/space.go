package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"modernc.org/memory"

	"github.com/allocheck/allocheck/allocators/bestfit"
	"github.com/allocheck/allocheck/allocators/treap"
	"github.com/allocheck/allocheck/internal/trace"
)

const bestFitSpaceGoal = 1.03

// addSpace reports what each allocator needs for the real traces, over their peak live bytes.
func (r *report) addSpace(all []*workload) error {
	traces := from(all, realTraces)
	if len(traces) == 0 {
		return nil
	}
	r.details.WriteString("\nSpace needed, over peak live bytes rounded to the granule:\n\n")
	heading(&r.details, "Trace", "Steps", "Peak live bytes", "`bestfit`", "`treap`", "modernc.org/memory")
	var bestFits, treapOverModernc []float64
	for _, w := range traces {
		best, err := bestFitSpace(w)
		cells := []string{w.name, fmt.Sprint(len(w.steps)), fmt.Sprint(w.peak), fmt.Sprintf("%.3f", best), "", ""}
		if w.source == fromMalloc {
			ours, err1 := treapSpace(w)
			theirs, err2 := moderncSpace(w)
			err = errors.Join(err, err1, err2)
			cells[4], cells[5] = fmt.Sprintf("%.3f", ours), fmt.Sprintf("%.3f", theirs)
			treapOverModernc = append(treapOverModernc, ours/theirs)
		}
		if err != nil {
			return fmt.Errorf("the space of %s: %w", w.name, err)
		}
		if w.source != fromLifetimes {
			bestFits = append(bestFits, best)
		}
		row(&r.details, cells...)
	}
	if len(bestFits) > 0 {
		row(&r.headlines, "`bestfit`, space on the malloc and PyTorch traces", "peak live bytes, rounded",
			fmt.Sprint("at most ", bestFitSpaceGoal), span(bestFits), verdict(slices.Max(bestFits) <= bestFitSpaceGoal))
	}
	if len(treapOverModernc) > 0 {
		row(&r.headlines, "`treap`, space on the malloc traces", "modernc.org/memory",
			"less on each", span(treapOverModernc)+" of its space", verdict(slices.Max(treapOverModernc) < 1))
	}
	return nil
}

func span(ratios []float64) string {
	return fmt.Sprintf("%.3f–%.3f", slices.Min(ratios), slices.Max(ratios))
}

// bestFitSpace uses a region so large that its last hole is never the best fit while another fits.
func bestFitSpace(w *workload) (float64, error) {
	a, err := bestfit.New(math.MaxUint64, bestfit.Granule(w.granule))
	if err != nil {
		return 0, err
	}
	blocks := make([]bestfit.Block, len(w.sizes))
	var highWater uint64
	for _, s := range w.steps {
		b := &blocks[s.block()]
		if s.kind() != trace.Alloc {
			err = a.Free(*b)
		}
		if s.kind() != trace.Free && err == nil {
			*b, err = a.Alloc(s.size())
		}
		if err != nil {
			return 0, err
		}
		highWater = max(highWater, b.Offset()+b.Size())
	}
	return float64(highWater) / float64(w.peak), nil
}

func treapSpace(w *workload) (float64, error) {
	h, err := treap.Map(int(w.capacity()))
	if err != nil {
		return 0, err
	}
	// The addresses are only subtracted.
	address := func(b []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(b)))) }
	space, err := heapSpace(w, h.Realloc, func(newest []byte) uint64 {
		return w.round(address(newest) - address(h.Memory()) + uint64(len(newest)))
	})
	return space, errors.Join(err, h.Close())
}

func moderncSpace(w *workload) (float64, error) {
	var a memory.Allocator
	space, err := heapSpace(w, a.Realloc, func([]byte) uint64 { return uint64(a.Bytes) })
	return space, errors.Join(err, a.Close())
}

// heapSpace plays a workload through a realloc that also allocates and frees, as C's does.
func heapSpace(w *workload, realloc func([]byte, int) ([]byte, error), space func(newest []byte) uint64) (float64, error) {
	blocks := make([][]byte, len(w.sizes))
	var most uint64
	for _, s := range w.steps {
		b, err := realloc(blocks[s.block()], int(s.size()))
		if err != nil {
			return 0, err
		}
		if blocks[s.block()] = b; len(b) > 0 {
			most = max(most, space(b))
		}
	}
	return float64(most) / float64(w.peak), nil
}
