package trace

import (
	"errors"
	"math/bits"
	"slices"
	"strings"
	"testing"
)

// Each fuzzer puts its format's opening before the input, so that mutations stay with its reader.

func FuzzMtrace(f *testing.F)   { fuzzReader(f, "= Start\n", mtraceSamples) }
func FuzzValgrind(f *testing.F) { fuzzReader(f, "==1== Memcheck\n", valgrindSamples) }
func FuzzSnapshot(f *testing.F) { fuzzReader(f, "\x80\x05", snapshotSamples) }
func FuzzScript(f *testing.F)   { fuzzReader(f, "", scriptSamples) }

// The opening of these is part of what they read.

func FuzzLifetimes(f *testing.F) { fuzzReader(f, "", lifetimesSamples) }
func FuzzProfile(f *testing.F)   { fuzzReader(f, "", slices.Concat(profileSamples, unescapedSamples)) }

func fuzzReader(f *testing.F, opening string, samples []sample) {
	for _, s := range samples {
		f.Add(s.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := Read(t.Context(), "f", strings.NewReader(opening+text))
		if err != nil {
			if bad := (*Error)(nil); !errors.As(err, &bad) || bad.Line > strings.Count(text, "\n")+strings.Count(text, "\r")+2 && text[0] != 0x1f {
				t.Fatalf("the error %v has no place in the file", err)
			}
			return
		}
		for _, d := range got.Devices {
			checkDevice(t, d)
		}
	})
}

// checkDevice plays the events, and holds them against the counts.
func checkDevice(t *testing.T, d *Device) {
	var (
		sizes      = map[uint32]uint64{}
		live, peak uint64
		kinds      [3]int64
		most       int
	)
	for e := range d.Events() {
		old, isLive := sizes[e.Block]
		if isLive == (e.Kind == Alloc) || int(e.Block) >= d.Blocks || bits.OnesCount64(e.Align) > 1 {
			t.Fatalf("%+v cannot follow from the live blocks %v", e, sizes)
		}
		if sizes[e.Block] = e.Size; e.Kind == Free {
			delete(sizes, e.Block)
		}
		live += e.Size - old
		peak, most = max(peak, live), max(most, len(sizes))
		kinds[e.Kind]++
	}
	if peak != d.PeakLive || most != d.Blocks || kinds[Alloc]+kinds[Realloc]+kinds[Free] != int64(d.Len) ||
		kinds[Realloc] != d.Reallocs-d.UnmatchedReallocs || kinds[Alloc] > d.Allocs+d.UnmatchedReallocs || d.UnmatchedFrees > d.Frees {
		t.Fatalf("the events %v, with a peak of %d bytes in %d blocks, do not agree with %+v", kinds, peak, most, d)
	}
}
