package props_test

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/allocheck/allocheck/allocators/treap"
	"github.com/allocheck/allocheck/props"
)

func recordable(capacity int) (props.Heap, error) {
	h, err := treap.New(make([]byte, capacity))
	if err != nil {
		return props.Heap{}, err
	}
	return props.Heap{Alloc: h.Alloc, AllocAligned: h.AllocAligned, Realloc: h.Realloc, Free: h.Free, Reset: h.Reset, Validate: h.Validate, Close: h.Close}, nil
}

func perlTrace(t *testing.T) props.Option {
	f, err := os.Open("../corpus/traces/perl.mtrace.gz")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Close() })
	return props.Trace(f)
}

func TestARealTraceFindsABugAndShrinksIt(t *testing.T) {
	option := perlTrace(t) // one option serves both checks
	r, err := props.Run(t.Context(), props.ForHeap(props.Promises{Bounded: true}, recordable), option, props.MaxOps(30_000))
	if err != nil || r.Failure != nil || r.Runs != 1 || r.Steps["alloc"] < 10_000 || r.Steps["realloc"] < 500 {
		t.Fatal(r, err)
	}
	forgetful := props.ForHeap(props.Promises{Bounded: true}, func(capacity int) (props.Heap, error) {
		h, err := recordable(capacity)
		h.Realloc = func(old []byte, size int) ([]byte, error) {
			b, err := h.Alloc(size)
			if err != nil {
				return nil, err
			}
			copy(b, old[:min(len(old), 256)])
			return b, h.Free(old)
		}
		return h, err
	})
	r, err = props.Run(t.Context(), forgetful, option, props.MaxOps(2000), props.ShrinkBudget(time.Minute))
	if err != nil || r.Failure == nil || r.Failure.Rule != "content" || !strings.HasSuffix(r.Failure.Script, "\na = alloc 257\nrealloc a 257\n") {
		t.Fatal(r, err)
	}
	if text := r.String(); strings.Contains(text, "seed") || !strings.Contains(text, "played from ../corpus/traces/perl.mtrace.gz") {
		t.Errorf("the account does not say where the steps came from:\n%s", text)
	}
}

func TestATraceRunsInAChild(t *testing.T) {
	props.Check(t, props.ForHeap(props.Promises{Bounded: true}, recordable), perlTrace(t), props.Isolate(), props.MaxOps(2000))
}

func TestATraceSaysWhatItLeftOut(t *testing.T) {
	const log = "--1-- malloc(8) = 0x10\n--1-- malloc(9) = 0x20\n--1-- free(0x20)\n--2-- memalign(al 64, size 1) = 0x40\n--2-- realloc(0x40,2) = 0x80\n--2-- fr"
	var sizes []int
	target := props.ForHeap(props.Promises{MaxSize: 8}, func(int) (props.Heap, error) {
		return props.Heap{Free: func([]byte) error { return nil }, Alloc: func(size int) ([]byte, error) {
			sizes = append(sizes, size)
			return make([]byte, size), nil
		}}, nil
	})
	r, err := props.Run(t.Context(), target, props.Trace(strings.NewReader(log)))
	left := strings.Join(r.Unexercised, "\n")
	if err != nil || r.Runs != 2 || !slices.Equal(sizes, []int{8, 1, 2}) || !strings.Contains(left, "2 steps of the trace") || !strings.Contains(left, "line 6: the last line is cut off") {
		t.Errorf("asked for %v: %v, %v", sizes, r, err)
	}
	sizes = nil
	if _, err := props.Run(t.Context(), target, props.Trace(strings.NewReader(log)), props.MaxOps(1)); err != nil || len(sizes) != 1 {
		t.Errorf("with MaxOps, asked for %v: %v", sizes, err)
	}
	for want, opts := range map[string][]props.Option{
		"not nil":             {props.Trace(nil)},
		"the trace: line 2":   {props.Trace(strings.NewReader("= Start\n+ 0x10 0xZ\n"))},
		"nothing was checked": {props.Trace(strings.NewReader("+ 0x10 0x9\n"))},
		"Exhaustive":          {props.Trace(strings.NewReader(log)), props.Exhaustive(1)},
	} {
		if _, err := props.Run(t.Context(), target, opts...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRecordWritesEveryCall(t *testing.T) {
	inner, err := recordable(4096)
	if err != nil {
		t.Fatal(err)
	}
	before, _ := inner.Alloc(1)
	inner.Extra = []props.Action{{Name: "blow up", Run: func(uint64) error { panic("as asked") }}}
	var text strings.Builder
	h := props.Record(inner, &text)
	a, _ := h.Alloc(8)
	b, _ := h.AllocAligned(8, 64)
	empty, _ := h.Alloc(0)
	_, tooLarge := h.Realloc(a, 5000)
	_, negative := h.Alloc(-1)
	a, _ = h.Realloc(a, 500)
	c, _ := h.Realloc(nil, 3)
	if err := errors.Join(h.Free(a[:0]), h.Free(empty), h.Free(before), h.Free(b), h.Validate()); err != nil || tooLarge == nil || negative == nil || h.Free(b) == nil {
		t.Fatal("the calls did not go through as they were: ", err)
	}
	h.Reset()
	_ = h.Free(c)
	func() {
		defer func() { _ = recover() }()
		_ = h.Extra[0].Run(7)
	}()
	if err := h.Close(); err != nil {
		t.Fatal(err)
	}
	const want = `allocheck 1
a = alloc 8
b = aligned 8 64
c = alloc 0
realloc a 5000 # refused
# alloc with a negative argument
realloc a 500
e = alloc 3
free a
free c
# free of a slice that is no live block of the recording
free b
validate
refree b
reset
# free of a slice that is no live block of the recording
action "blow up" 7
close
`
	if text.String() != want {
		t.Errorf("got\n%s", text.String())
	}
}

func TestARecordingOfManyGoroutinesReplays(t *testing.T) {
	inner, err := recordable(1 << 16)
	if err != nil {
		t.Fatal(err)
	}
	var (
		text  strings.Builder
		group sync.WaitGroup
	)
	h := props.Record(inner, &text)
	for range 4 {
		group.Go(func() {
			for size := range 100 {
				b, err := h.Alloc(size)
				if err := errors.Join(err, h.Free(b)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	target := props.ForHeap(props.Promises{Bounded: true}, recordable)
	replayed, err := props.Replay(t.Context(), target, text.String())
	traced, traceErr := props.Run(t.Context(), target, props.Trace(strings.NewReader(text.String())))
	if err != nil || traceErr != nil || strings.Count(text.String(), "\nfree ") != 400 || replayed.Steps["alloc"] != 400 || traced.Steps["alloc"] != 400 {
		t.Error(replayed, err, traced, traceErr)
	}
}

func TestAFailedWriteEndsOnlyTheRecording(t *testing.T) {
	r, w := io.Pipe()
	_ = r.Close()
	h := props.Record(props.Heap{Alloc: makeBytes, Close: func() error { return nil }}, w)
	if b, err := h.Alloc(5); len(b) != 5 || err != nil || !errors.Is(h.Close(), io.ErrClosedPipe) || h.Free != nil || h.Realloc != nil || h.Reset != nil {
		t.Errorf("got %v, %v from %+v", b, err, h)
	}
}
