package props

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
	"github.com/allocheck/allocheck/internal/trace"
)

// longLog has a block of 77 bytes on line 1, pairs of an alloc and a free, and a block of 99 on its last line.
func longLog(pairs int) string {
	return "+ 0x10 0x4d\n" + strings.Repeat("+ 0x20 0x8\n- 0x20\n", pairs) + "+ 0x30 0x63\n"
}

// shortWhen is a heap whose block of 99 bytes is too short when wrong says so, from the calls before it.
func shortWhen(wrong func(calls int, has77 bool) bool) Target {
	return ForHeap(Promises{}, func(int) (Heap, error) {
		calls, has77 := 0, false
		return Heap{Free: func([]byte) error { return nil }, Alloc: func(size int) ([]byte, error) {
			if calls, has77 = calls+1, has77 || size == 77; size == 99 && wrong(calls, has77) {
				size--
			}
			return make([]byte, size), nil
		}}, nil
	})
}

func TestAFailureAtTheEndOfALongTraceIsFoundAndShrunk(t *testing.T) {
	const pairs = shortTrace/2 + 1
	option := Trace(strings.NewReader(longLog(pairs)))
	r, err := Run(t.Context(), shortWhen(func(int, bool) bool { return false }), option)
	if err != nil || r.Failure != nil || r.Steps["alloc"] != pairs+2 {
		t.Fatal(r, err)
	}
	for want, wrong := range map[string]func(int, bool) bool{
		"a = alloc 99\n":               func(int, bool) bool { return true },
		"a = alloc 77\nb = alloc 99\n": func(_ int, has77 bool) bool { return has77 },
	} {
		r, err := Run(t.Context(), shortWhen(wrong), option, ShrinkBudget(time.Minute))
		if err != nil || r.Failure == nil || r.Failure.Steps != strings.Count(want, "\n") || !strings.HasSuffix(r.Failure.Script, want) ||
			!strings.Contains(r.String(), fmt.Sprintf("failed at line %d.", 2*pairs+2)) {
			t.Errorf("got %v, %v; want\n%s", r, err, want)
		}
	}
}

func TestAShortTraceNamesTheLineOfItsFailure(t *testing.T) {
	// The request on line 2 is not made, and must still be counted.
	log := strings.Replace(longLog(3), "\n", "\n+ 0x40 0xfffffff\n", 1)
	r, err := Run(t.Context(), shortWhen(func(int, bool) bool { return true }), Trace(strings.NewReader(log)))
	if err != nil || !strings.Contains(r.String(), "The trace of cpu failed at line 9.") {
		t.Error(r, err)
	}
}

func TestAFailureThatNeedsAllOfAStreamedTrace(t *testing.T) {
	const pairs = 200
	recorded, err := trace.Read(t.Context(), "log", strings.NewReader(longLog(pairs)))
	if err != nil {
		t.Fatal(err)
	}
	for longest, replays := range map[int64]bool{1000: true, 300: false} {
		whole := traceRun{
			target: handle.Target(shortWhen(func(calls int, _ bool) bool { return calls == pairs+2 })).Unwrap(),
			config: search.Config{ShrinkBudget: time.Nanosecond}, device: recorded.Devices[0], limit: 1 << 30, longestExcerpt: longest,
		}
		r, err := whole.stream(t.Context())
		if err != nil || r.Failure == nil {
			t.Fatal(r, err)
		}
		f := r.Failure
		saved, err := script.Parse("saved", strings.NewReader(f.Script.String()))
		if err != nil || !slices.Contains(saved.Steps[len(saved.Steps)-1].Args[:], 99) ||
			(f.Replayed > 0) != replays || strings.Contains(f.Advice, "only some of the last steps") == replays {
			t.Errorf("with excerpts of %d: got %+v, %v", longest, f, err)
		}
	}
}
