package treap

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/allocheck/allocheck/model"
)

// The sizes are few, so that exact fits and ties are common.
func TestAgreesWithTheModel(t *testing.T) {
	for _, c := range []struct {
		policy  model.Policy
		granule int
		opts    []Option
	}{
		{model.FirstFit, 16, nil},
		{model.FirstFit, 1, []Option{Granule(1), Locked()}},
		{model.WorstFit, 8, []Option{Granule(8), WorstFit()}},
	} {
		const capacity = 5008
		h := mustNew(t, capacity, c.opts...)
		m := &model.Allocator{Policy: c.policy, Capacity: capacity, Granule: uint64(c.granule), Overhead: Overhead}
		w := walk{t: t, h: h, m: m, random: rand.New(rand.NewPCG(1, uint64(c.granule)))}
		for step := range 8000 {
			switch {
			case step%3000 == 2999:
				h.Reset()
				m.Reset()
				w.live = nil
			case len(w.live) == 0 || w.random.IntN(10) < 3+step/200%2*3:
				w.alloc()
			case step%3 == 0:
				w.realloc(w.random.IntN(len(w.live)))
			default:
				w.free(w.random.IntN(len(w.live)))
			}
			if err := h.Validate(); err != nil || h.Stats() != m.Stats() || !slices.Equal(slices.Collect(h.Holes()), m.Holes()) {
				t.Fatalf("step %d: %v\n got %+v\nwant %+v", step, err, h.Stats(), m.Stats())
			}
		}
	}
}

type walk struct {
	t      *testing.T
	h      *Heap
	m      *model.Allocator
	random *rand.Rand
	live   [][]byte
}

func (w *walk) offset(b []byte) uint64 { return uint64(address(b) - address(w.h.Memory())) }

// granted compares the answers, and fills the block.
func (w *walk) granted(b []byte, err error, size int, offset uint64, want error) bool {
	if !errors.Is(err, want) || err == nil && (w.offset(b) != offset || len(b) != size || cap(b) != size) {
		w.t.Fatalf("got %d bytes at %d, %v, want %d at %d, %v", cap(b), w.offset(b), err, size, offset, want)
	}
	for i := range b {
		b[i] = byte(w.random.Uint32())
	}
	return err == nil
}

func (w *walk) alloc() {
	size, align := 1+w.random.IntN(100), 1
	alloc := w.h.Alloc
	if w.random.IntN(3) == 0 {
		align <<= w.random.IntN(10)
		alloc = func(size int) ([]byte, error) { return w.h.AllocAligned(size, align) }
	}
	offset, want := w.m.AllocAligned(uint64(size), uint64(align))
	if b, err := alloc(size); w.granted(b, err, size, offset, want) {
		w.live = append(w.live, b)
	}
}

func (w *walk) realloc(i int) {
	size, old := 1+w.random.IntN(200), bytes.Clone(w.live[i])
	offset, want := w.m.Realloc(w.offset(w.live[i]), uint64(size))
	b, err := w.h.Realloc(w.live[i], size)
	if err == nil {
		w.live[i], old = b, old[:min(len(old), size)]
	}
	if !bytes.HasPrefix(w.live[i], old) {
		w.t.Fatalf("Realloc to %d bytes, with the error %v, changed the block", size, err)
	}
	w.granted(b, err, size, offset, want)
}

func (w *walk) free(i int) {
	if err := errors.Join(w.m.Free(w.offset(w.live[i])), w.h.Free(w.live[i])); err != nil {
		w.t.Fatal(err)
	}
	w.live = slices.Delete(w.live, i, i+1)
}
