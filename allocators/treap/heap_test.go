package treap

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/allocheck/allocheck/allocators"
)

// paged returns size bytes that start skew bytes past a multiple of 4096.
func paged(size, skew int) []byte {
	memory := make([]byte, size+4096)
	return memory[(uintptr(skew)-address(memory))%4096:][:size]
}

func mustNew(t *testing.T, size int, opts ...Option) *Heap {
	t.Helper()
	h, err := New(paged(size, 0), opts...)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func mustAlloc(t *testing.T, h *Heap, size int) []byte {
	b, err := h.Alloc(size)
	if err != nil || len(b) != size || cap(b) != size {
		t.Fatalf("Alloc(%d): length %d, capacity %d, %v", size, len(b), cap(b), err)
	}
	return b
}

func mustFree(t *testing.T, h *Heap, blocks ...[]byte) {
	for _, b := range blocks {
		if err := h.Free(b); err != nil {
			t.Fatalf("Free of %d bytes: %v", cap(b), err)
		}
	}
}

func TestNewTrimsTheRegion(t *testing.T) {
	for _, c := range []struct{ size, skew, granule, skip, capacity int }{
		{32, 0, 16, 0, 32}, {64, 1, 16, 15, 48}, {47, 0, 16, 0, 32}, {17, 3, 1, 0, 17}, {200, 0, 64, 48, 128}, {64, 48, 64, 0, 64},
	} {
		memory := paged(c.size, c.skew)
		h, err := New(memory, Granule(c.granule))
		if err != nil {
			t.Fatalf("%+v: %v", c, err)
		}
		if got := h.Memory(); &got[0] != &memory[c.skip] || len(got) != c.capacity || cap(got) != c.capacity {
			t.Errorf("%+v: got %d bytes at %d", c, len(got), address(got)-address(memory))
		}
		if b := mustAlloc(t, h, c.capacity-Overhead); address(b)%uintptr(c.granule) != 0 {
			t.Errorf("%+v: a block at %#x", c, address(b))
		}
	}
}

func TestConstructorsRejectNonsense(t *testing.T) {
	only := func(_ *Heap, err error) error { return err }
	for name, err := range map[string]error{
		"nil":                       only(New(nil)),
		"only a header":             only(New(paged(31, 0))),
		"nothing left once aligned": only(New(paged(10, 1))),
		"granule 0":                 only(New(paged(99, 0), Granule(0))),
		"granule 24":                only(New(paged(99, 0), Granule(24))),
		"least granule":             only(New(paged(99, 0), Granule(math.MinInt))),
		"greatest granule":          only(New(paged(99, 0), Granule(math.MaxInt/2+1))),
		"map nothing":               only(Map(0)),
		"map less than nothing":     only(Map(-1)),
		"map with granule 24":       only(Map(4096, Granule(24))),
	} {
		if !errors.Is(err, allocators.ErrOption) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := Map(math.MaxInt); bits.UintSize == 64 && !errors.Is(err, allocators.ErrNoSpace) {
		t.Errorf("mapping everything: got %v", err)
	}
}

func TestMapIsOutsideTheGoHeap(t *testing.T) {
	const size = 256 << 20
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	h, err := Map(size, Locked())
	if err != nil {
		t.Fatal(err)
	}
	b := mustAlloc(t, h, size-Overhead)
	b[0], b[len(b)-1] = 1, 1
	runtime.ReadMemStats(&after)
	if grown := after.TotalAlloc - before.TotalAlloc; grown > 1<<20 {
		t.Errorf("the Go heap grew by %d", grown)
	}
	mapping := h.locked.inner.mapping
	if err := h.Close(); err != nil {
		t.Error(err)
	}
	if len(mapping) != size || unmapPages(mapping) == nil {
		t.Error("Close left the pages mapped")
	}
}

func TestClosed(t *testing.T) {
	h := mustNew(t, 256)
	b := mustAlloc(t, h, 10)
	if err := errors.Join(h.Close(), h.Close(), h.Validate(), h.Dump(io.Discard)); err != nil {
		t.Fatal(err)
	}
	h.Reset()
	only := func(_ []byte, err error) error { return err }
	for i, err := range []error{only(h.Alloc(1)), only(h.Alloc(0)), only(h.AllocAligned(1, 64)), only(h.Realloc(b, 5)), h.Free(b)} {
		if !errors.Is(err, allocators.ErrClosed) {
			t.Errorf("call %d: got %v", i, err)
		}
	}
	if got, want := h.Stats(), (allocators.Stats{Peak: 32, Allocs: 1}); got != want || h.Memory() != nil || slices.Collect(h.Holes()) != nil {
		t.Errorf("got %+v, want %+v, and no memory or holes", got, want)
	}
}

func TestEmptyBlocks(t *testing.T) {
	h := mustNew(t, 32)
	b, err := h.Realloc(nil, 16)
	if len(b) != 16 || err != nil {
		t.Fatalf("got %d bytes, %v", len(b), err)
	}
	aligned, err1 := h.AllocAligned(0, 4096)
	same, err2 := h.Realloc(mustAlloc(t, h, 0), 0)
	shrunk, err3 := h.Realloc(b, 0)
	for i, empty := range [][]byte{aligned, same, shrunk} {
		if empty == nil || cap(empty) != 0 {
			t.Errorf("block %d is %#v", i, empty)
		}
	}
	mustFree(t, h, nil, aligned, same, shrunk)
	want := allocators.Stats{Capacity: 32, Free: 32, LargestHole: 32, Peak: 32, Holes: 1, Allocs: 1, Frees: 1}
	if err := errors.Join(err1, err2, err3); err != nil || h.Stats() != want {
		t.Errorf("got %+v, %v, want %+v", h.Stats(), err, want)
	}
}

func TestLengthDoesNotMatter(t *testing.T) {
	h := mustNew(t, 256)
	b := mustAlloc(t, h, 5)
	copy(b, "whole")
	mustAlloc(t, h, 1)
	b, err := h.Realloc(b[:0], 50)
	if err != nil || !bytes.HasPrefix(b, []byte("whole")) {
		t.Fatalf("got %q, %v", b, err)
	}
	mustFree(t, h, b[:1])
}

func TestHolesFollowChanges(t *testing.T) {
	h := mustNew(t, 192, Locked())
	var blocks [][]byte
	for range 6 {
		blocks = append(blocks, mustAlloc(t, h, 16))
	}
	mustFree(t, h, blocks[0], blocks[5])
	var got []allocators.Hole
	for hole := range h.Holes() {
		if got = append(got, hole); len(got) == 2 {
			break
		}
		mustFree(t, h, blocks[2])
	}
	if want := []allocators.Hole{{Offset: 0, Size: 32}, {Offset: 64, Size: 32}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLockedInspectsWhileOthersWork(t *testing.T) {
	h := mustNew(t, 4096, Locked())
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for range 200 {
				b, err := h.Alloc(100)
				for range h.Holes() {
					err = errors.Join(err, h.Validate(), h.Dump(io.Discard))
				}
				if err = errors.Join(err, h.Free(b)); err != nil || h.Stats().Blocks > 3 {
					t.Errorf("%v, %+v", err, h.Stats())
				}
			}
		})
	}
	group.Wait()
}

func TestNoGoAllocations(t *testing.T) {
	for _, opts := range [][]Option{nil, {Locked(), WorstFit()}} {
		h := mustNew(t, 1<<16, opts...)
		var blocks [100][]byte
		count := testing.AllocsPerRun(10, func() {
			for i := range blocks {
				blocks[i] = mustAlloc(t, h, i)
			}
			for i := 0; i < len(blocks); i += 2 {
				mustFree(t, h, blocks[i])
			}
			_ = h.Free(blocks[2])
			_, _ = h.AllocAligned(10, 64)
			_, _ = h.Realloc(blocks[1], 1000)
			_, _ = h.Alloc(1 << 20)
			_ = h.Stats()
			h.Reset()
		})
		if count != 0 {
			t.Errorf("%v allocations with %d options", count, len(opts))
		}
	}
}
