package treap

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/allocators"
)

// unchanged returns a function that fails the test if the heap or its memory has changed since.
func unchanged(t *testing.T, h *Heap) func() {
	stats, holes, memory := h.Stats(), slices.Collect(h.Holes()), bytes.Clone(h.Memory())
	return func() {
		t.Helper()
		stats.Refusals = h.Stats().Refusals
		if h.Stats() != stats || !slices.Equal(slices.Collect(h.Holes()), holes) || !bytes.Equal(h.Memory(), memory) {
			t.Errorf("the heap has changed: got %+v, want %+v", h.Stats(), stats)
		}
	}
}

// rejects checks that every call that takes a block rejects b.
func rejects(t *testing.T, h *Heap, b []byte, want error) {
	t.Helper()
	grown, err1 := h.Realloc(b, 20)
	emptied, err2 := h.Realloc(b, 0)
	for _, err := range []error{err1, err2, h.Free(b)} {
		if !errors.Is(err, want) || !errors.Is(err, allocators.ErrBadBlock) || grown != nil || emptied != nil {
			t.Fatalf("%d bytes at %d: got %v, want %v", cap(b), int(address(b)-address(h.Memory())), err, want)
		}
	}
}

func TestEverySliceButABlockIsRejected(t *testing.T) {
	all := paged(192, 0)
	h, err := New(all[16:176])
	if err != nil {
		t.Fatal(err)
	}
	// With their headers, these take all[16:48], all[48:80], all[80:128] and all[128:176].
	first, freed, third, last := mustAlloc(t, h, 1), mustAlloc(t, h, 16), mustAlloc(t, h, 17), mustAlloc(t, h, 32)
	mustFree(t, h, freed)
	defer unchanged(t, h)()
	for start := range all {
		for end := start + 1; end <= len(all); end++ {
			switch b := all[start:end:end]; {
			case slices.ContainsFunc([][]byte{first, third, last}, func(live []byte) bool { return &live[0] == &b[0] && len(live) == len(b) }):
			case start < 32 || start >= 176:
				rejects(t, h, b, errForeign)
			case start >= 64 && start < 96:
				rejects(t, h, b, errFreed)
			default:
				rejects(t, h, b, errNoHeader)
			}
		}
	}
	rejects(t, h, third[:0:0], errNoHeader)
	rejects(t, h, third[1:][:0:0], errNoHeader)
	rejects(t, h, make([]byte, 16), errForeign)
	mustFree(t, h, all[176:][:0:0]) // empty, and not in the region
}

func TestStaleHeadersAreNotBelieved(t *testing.T) {
	for name, end := range map[string]func(h *Heap, before, b []byte){
		"freed": func(h *Heap, before, b []byte) { mustFree(t, h, before, b) },
		"reset": func(h *Heap, _, _ []byte) { h.Reset() },
		"slid": func(h *Heap, before, b []byte) {
			mustFree(t, h, before)
			moved, _ := h.Realloc(b, 200)
			mustFree(t, h, moved)
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := mustNew(t, 256)
			before, b := mustAlloc(t, h, 100), mustAlloc(t, h, 10)
			end(h, before, b)
			mustAlloc(t, h, 240) // the old header now lies inside a live block
			rejects(t, h, b, errNoHeader)
		})
	}
}

func TestCopiedHeaderIsNotBelieved(t *testing.T) {
	h := mustNew(t, 256)
	outer := mustAlloc(t, h, 100)
	mustAlloc(t, h, 10)
	copy(outer, h.Memory()[128:128+Overhead])
	rejects(t, h, outer[Overhead:][:10:10], errNoHeader)

	inner, err := New(outer)
	if err != nil {
		t.Fatal(err)
	}
	rejects(t, h, mustAlloc(t, inner, 10), errNoHeader)
}

func TestEarlierHeapsHeaderIsNotBelieved(t *testing.T) {
	earlier := mustNew(t, 256)
	mustAlloc(t, earlier, 100)
	b := mustAlloc(t, earlier, 10)
	h, err := New(earlier.Memory())
	if err != nil {
		t.Fatal(err)
	}
	mustAlloc(t, h, 240)
	rejects(t, h, b, errNoHeader)
}

func TestEveryBitOfAHeaderIsChecked(t *testing.T) {
	h := mustNew(t, 256)
	mustAlloc(t, h, 16)
	b := mustAlloc(t, h, 20)
	for bit := range 8 * Overhead {
		h.Memory()[32+bit/8] ^= 1 << (bit % 8)
		check := unchanged(t, h)
		rejects(t, h, b, errNoHeader)
		if err := h.Validate(); !errors.Is(err, allocators.ErrCorrupt) || !strings.Contains(err.Error(), "header at 32") {
			t.Fatalf("bit %d: Validate says %v", bit, err)
		}
		check()
		h.Memory()[32+bit/8] ^= 1 << (bit % 8)
	}
	mustFree(t, h, b)
}

func TestDumpGoesOnPastABadHeader(t *testing.T) {
	h := mustNew(t, 160)
	mustAlloc(t, h, 16)
	mustAlloc(t, h, 16)
	freed := mustAlloc(t, h, 16)
	mustAlloc(t, h, 48)
	mustFree(t, h, freed)
	h.Memory()[0]++
	var text strings.Builder
	const want = "128 of 160 bytes used; blocks 3, holes 1 0 64 header overwritten 64 32 hole 96 64 block of 48"
	if err := h.Dump(&text); err != nil || strings.Join(strings.Fields(text.String()), " ") != want {
		t.Errorf("got %v and\n%s", err, &text)
	}
	if err := h.Dump(brokenWriter{}); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v from a broken writer", err)
	}
}

type brokenWriter struct{}

func (brokenWriter) Write([]byte) (int, error) { return 0, errors.ErrUnsupported }

func TestBadSizesAndAlignments(t *testing.T) {
	h := mustNew(t, 256)
	b := mustAlloc(t, h, 100)
	defer unchanged(t, h)()
	const largestSound = math.MaxInt - 15 - Overhead
	for size, want := range map[int]error{
		-1: allocators.ErrSize, -Overhead: allocators.ErrSize, math.MinInt: allocators.ErrSize,
		math.MaxInt: allocators.ErrSize, largestSound + 1: allocators.ErrSize,
		largestSound: allocators.ErrNoSpace, 241: allocators.ErrNoSpace,
	} {
		plain, err1 := h.Alloc(size)
		aligned, err2 := h.AllocAligned(size, 32)
		resized, err3 := h.Realloc(b, size)
		if !errors.Is(err1, want) || !errors.Is(err2, want) || !errors.Is(err3, want) || plain != nil || aligned != nil || resized != nil {
			t.Errorf("size %d: got %v, %v and %v, want %v", size, err1, err2, err3, want)
		}
	}
	for _, align := range []int{0, -1, 3, 48, math.MinInt} {
		if _, err := h.AllocAligned(1, align); !errors.Is(err, allocators.ErrAlign) {
			t.Errorf("align %d: got %v", align, err)
		}
	}
	if _, err := h.AllocAligned(1, 4096); !errors.Is(err, allocators.ErrNoSpace) || h.Stats().Refusals != 7 {
		t.Errorf("got %v, after %d refusals", err, h.Stats().Refusals)
	}
}
