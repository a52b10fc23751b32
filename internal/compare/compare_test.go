package compare

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/allocators/bestfit"
	"github.com/allocheck/allocheck/allocators/treap"
	"github.com/allocheck/allocheck/internal/clib"
	"github.com/allocheck/allocheck/internal/kinds/blocks"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/trace"
	"github.com/allocheck/allocheck/model"
)

// read takes steps with semicolons between them.
func read(t *testing.T, steps string) *trace.Trace {
	t.Helper()
	tr, err := trace.Read(t.Context(), "steps", strings.NewReader("allocheck 1\n"+strings.ReplaceAll(steps, ";", "\n")+"\n"))
	if err != nil {
		t.Fatal(err)
	}
	return tr
}

func compared(t *testing.T, tr *trace.Trace, o Options) []Row {
	t.Helper()
	tables, err := Run(t.Context(), tr, o)
	if err != nil {
		t.Fatal(err)
	}
	return tables[0].Rows
}

// churn returns steps on up to 40 blocks, whose sizes are up to most.
func churn(seed, most uint64) string {
	r := rand.New(rand.NewPCG(seed, 0))
	var (
		text strings.Builder
		live [40]bool
	)
	for range 600 {
		i, size := r.IntN(len(live)), 1+r.Uint64N(most)
		switch {
		case !live[i]:
			fmt.Fprintf(&text, "b%d = alloc %d;", i, size)
			live[i] = true
		case r.IntN(3) == 0:
			fmt.Fprintf(&text, "realloc b%d %d;", i, size)
		default:
			fmt.Fprintf(&text, "free b%d;", i)
			live[i] = false
		}
	}
	return text.String()
}

// modelHighWater returns the high-water mark of a reference allocator, or false if it refuses.
func modelHighWater(d *trace.Device, a model.Allocator) (highWater uint64, whole bool) {
	offsets := make([]uint64, d.Blocks)
	for e := range d.Events() {
		var err error
		switch old := offsets[e.Block]; {
		case e.Kind == trace.Free:
			err = a.Free(old)
		case e.Kind == trace.Realloc && a.Policy != model.BestFit:
			offsets[e.Block], err = a.Realloc(old, e.Size)
		default:
			if e.Kind == trace.Realloc && a.Free(old) != nil {
				return 0, false
			}
			offsets[e.Block], err = a.Alloc(e.Size)
		}
		if err != nil {
			return 0, false
		}
		if e.Kind != trace.Free {
			highWater = max(highWater, (offsets[e.Block]+e.Size+15)/16*16)
		}
	}
	return highWater, true
}

func TestHighWaterIsThatOfTheModels(t *testing.T) {
	for seed := range uint64(3) {
		tr := read(t, churn(seed, 3000))
		d, rows := tr.Devices[0], compared(t, tr, Options{Maps: seed == 0})
		for _, r := range rows {
			if !r.Whole() || r.Played != d.Len || r.Checked != d.Len || (r.Map != nil) != (seed == 0) {
				t.Fatalf("seed %d: %+v", seed, r)
			}
		}
		first, _ := modelHighWater(d, model.Allocator{Policy: model.FirstFit, Capacity: 1 << 30, Granule: 16, Overhead: treap.Overhead})
		best, _ := modelHighWater(d, model.Allocator{Policy: model.BestFit, Capacity: 1 << 30, Granule: 16})
		if rows[0].HighWater != first || rows[2].HighWater != best {
			t.Errorf("seed %d: the high-water marks are %d and %d, and the models' are %d and %d", seed, rows[0].HighWater, rows[2].HighWater, first, best)
		}
		worst := model.Allocator{Policy: model.WorstFit, Capacity: rows[1].HighWater, Granule: 16, Overhead: treap.Overhead}
		if _, whole := modelHighWater(d, worst); !whole || worst.Capacity > 3*d.PeakLive {
			t.Errorf("seed %d: worst fit's high-water mark of %d, for a peak of %d, completes: %v", seed, worst.Capacity, d.PeakLive, whole)
		}
	}
}

func TestAHugeTraceScaledDownKeepsItsHighWater(t *testing.T) {
	tr := read(t, churn(1, 40<<30))
	d := tr.Devices[0]
	w := newWorkload(trace.Script, d, Options{})
	first := w.treap("treap", blocks.FirstFit)
	first.measure(t.Context())
	want, _ := modelHighWater(d, model.Allocator{Policy: model.FirstFit, Capacity: 1 << 50, Granule: 16, Overhead: treap.Overhead})
	if got := first.row.HighWater; d.PeakLive < 500e9 || got < want || got > want+want/10_000 || first.ownCapacity() > 1<<30 {
		t.Errorf("a peak of %d has the high-water mark %d, and %d at full size, in %d real bytes", d.PeakLive, got, want, first.ownCapacity())
	}
}

func TestSmallBlocksLimitTheScale(t *testing.T) {
	d := read(t, strings.Repeat("a = alloc 1;", 100)+"b = alloc 100000").Devices[0]
	s := scale{granule: 16, overhead: treap.Overhead, unit: 1}
	// At 2 a small block takes 48 bytes in place of 32, and at 4 it takes 80, which adds 4.7%.
	w := newWorkload(trace.Script, d, Options{})
	if got := w.demands.scaleDown(t.Context(), s, 1<<40); got.unit != 2 || w.demands.at(got).peak != 100*48+100016 {
		t.Errorf("got %+v and %+v", got, w.demands.at(got))
	}
}

func TestAPerfectPlacementMeetsTheRoundedPeak(t *testing.T) {
	tr := read(t, "a = alloc 1; b = alloc 100; realloc b 200; free a")
	for _, capacity := range []uint64{0, 224} {
		tables, err := Run(t.Context(), tr, Options{Capacity: capacity})
		if err != nil {
			t.Fatal(err)
		}
		if table, best := tables[0], tables[0].Rows[2]; table.PeakLive != 201 || table.PeakRounded != 224 || best.Over(table.PeakRounded) != 1 {
			t.Errorf("in %d: got %+v", capacity, table)
		}
	}
}

func TestTheSearchForARegionPlaysALongTraceFewTimes(t *testing.T) {
	const least = 2600
	for _, c := range []struct {
		events, failsAt, mostPlayed int
		highWater, mostFound        uint64
	}{
		{1000, 999, 20_000, 0, least * 101 / 100},
		{10e6, 200_000, 12e6, 0, least * 9 / 8},
		{10e6, 9e6, 40e6, 0, least * 2},
		{10e6, 9e6, 50e6, least, least},
	} {
		s := regionSearch{events: c.events, step: 1, most: 1 << 40, try: func(region uint64) Row {
			if region < least {
				return Row{Played: c.failsAt, Refusal: new(Refusal)}
			}
			return Row{Played: c.events, HighWater: c.highWater}
		}}
		if low, high, row := s.from(999); !row.Whole() || low >= least || high < least || high > c.mostFound || s.played > c.mostPlayed {
			t.Errorf("%+v: between %d and %d, after %d events", c, low, high, s.played)
		}
	}
}

func TestTheCauseOfARefusal(t *testing.T) {
	const holes = "a = alloc 100; b = alloc 100; c = alloc 100; free a; free c;"
	for _, c := range []struct {
		steps    string
		capacity uint64
		row      int
		want     string
	}{
		{holes + "d = alloc 200", 300, 2, "step 6, alloc of 200 bytes: fragmentation (it needs 200, and 200 are free, but the largest hole is 100)"},
		{holes + "d = alloc 201", 300, 2, "step 6, alloc of 201 bytes: space (it needs 201, and 200 are free; the peak needs 301, which is above the capacity)"},
		{holes + "d = alloc 200; e = alloc 1", 300, 2, "step 6, alloc of 200 bytes: space (it needs 200, and 200 are free, but the largest hole is 100; the peak needs 301, which is above the capacity)"},
		{holes + "d = alloc 200", 300, 0, "step 3, alloc of 100 bytes: space (it needs 116, and 68 are free; the peak needs 348, which is above the capacity)"},
		{holes + "d = alloc 216", 348, 1, "step 6, alloc of 216 bytes: fragmentation (it needs 232, and 232 are free, but the largest hole is 116)"},
		{"a = alloc 9; b = alloc 9; realloc a 20", 70, 0, "step 3, realloc of 20 bytes: fragmentation (it needs 36, and 45 are free, but the largest hole is 20)"},
		{"a = alloc 1; b = aligned 8 64", 64, 2, "step 2, alloc of 8 bytes aligned to 64: fragmentation (it needs 8, and 63 are free, but the largest hole is 63)"},
		{"a = alloc 0; b = alloc 1", 16, 0, "step 2, alloc of 1 bytes: space (it needs 17, and 16 are free; the peak needs 17, which is above the capacity)"},
	} {
		r := compared(t, read(t, c.steps), Options{Capacity: c.capacity, Granule: 1})[c.row]
		if r.Refusal == nil || r.Failure != nil || r.Refusal.Describe(trace.Script) != c.want || r.Played != r.Refusal.Line-1 {
			t.Errorf("%s in %d: got %+v, refusing %+v", c.steps, c.capacity, r, r.Refusal)
		}
	}
}

func TestEdgesAreNoFailures(t *testing.T) {
	for _, steps := range []string{
		"a = alloc 0; realloc a 0; realloc a 5; realloc a 0; free a",
		"a = alloc 0",
		"a = alloc 1; b = aligned 1 16MiB; c = aligned 1GiB 64; d = aligned 3 2",
		"a = alloc 0xffffffffffffffff",
		"a = alloc 0x7fffffffffffffff; b = alloc 0x7fffffffffffff00; free a; c = aligned 1 0x8000000000000000",
	} {
		for _, o := range []Options{{}, {Capacity: 1<<64 - 1}, {Capacity: 1000, Granule: 512}, {Granule: MaxGranule}} {
			for _, r := range compared(t, read(t, steps), o) {
				if r.Failure != nil || r.Interrupted || !r.Whole() && o.Capacity == 0 && !strings.Contains(steps, "0x") {
					t.Errorf("%s with %+v: got %+v, failing with %+v", steps, o, r, r.Failure)
				}
			}
		}
	}
}

func TestABrokenAllocatorFailsItsRow(t *testing.T) {
	d := read(t, "a = alloc 64; b = alloc 16; c = alloc 32; d = alloc 16; free a; free c; e = alloc 32").Devices[0]
	for rule, broken := range map[machine.Rule]func(*instance[bestfit.Block]){
		blockdef.RuleOverlap: func(in *instance[bestfit.Block]) {
			in.Offset = func(b bestfit.Block) uint64 { return b.Offset() % 96 }
		},
		blockdef.RuleFit: func(in *instance[bestfit.Block]) { in.Free = func(bestfit.Block) error { return nil } },
		machine.RulePanic: func(in *instance[bestfit.Block]) {
			in.Free = func(bestfit.Block) error { panic("broken") }
		},
	} {
		w := newWorkload(trace.Script, d, Options{})
		c := w.bestfit()
		open := c.open
		c.open = func(capacity uint64) (instance[bestfit.Block], error) {
			in, err := open(capacity)
			broken(&in)
			return in, err
		}
		line := map[machine.Rule]int{blockdef.RuleOverlap: 4, blockdef.RuleFit: 7, machine.RulePanic: 5}[rule]
		if f := w.compare(t.Context(), []candidate{c})[0].Failure; f == nil || f.Rule != rule || f.Line != line {
			t.Errorf("got %+v, want %s at step %d", f, rule, line)
		}
	}
}

func TestWhatOnlyTheAllocatorSeesFailsItsRow(t *testing.T) {
	w := newWorkload(trace.Script, read(t, "a = alloc 64").Devices[0], Options{})
	c := w.bestfit()
	open := c.open
	c.open = func(capacity uint64) (instance[bestfit.Block], error) {
		in, err := open(capacity)
		in.Validate = func() error {
			if in.stats().Blocks > 0 {
				return errors.New("damaged while a block is live")
			}
			return nil
		}
		return in, err
	}
	if f := w.compare(t.Context(), []candidate{c})[0].Failure; f == nil || f.Rule != commondef.RuleValidate || f.Line != 0 {
		t.Errorf("got %+v", f)
	}
}

func TestAFaultPastTheFirstMillionEventsIsFound(t *testing.T) {
	const pairs = 500_001
	tr, err := trace.Read(t.Context(), "log", strings.NewReader(strings.Repeat("+ 0x1 0x1\n- 0x1\n", pairs)+"+ 0x1 0x20\n"))
	if err != nil {
		t.Fatal(err)
	}
	c := newWorkload(tr.Format, tr.Devices[0], Options{}).bestfit()
	open, requests := c.open, 0
	c.open = func(capacity uint64) (instance[bestfit.Block], error) {
		in, err := open(capacity)
		alloc := in.Alloc
		in.Alloc = func(size uint64) (bestfit.Block, error) {
			if requests++; size > 1 {
				_, _ = alloc(size) // leaked, so the next lies in the middle of a hole
			}
			return alloc(size)
		}
		return in, err
	}
	if c.measure(t.Context()); c.row.Failure == nil || c.row.Failure.Line != 2*pairs+1 || c.row.Checked != 2*pairs || requests != pairs+1 {
		t.Errorf("after %d requests, got %+v, failing with %+v", requests, c.row, c.row.Failure)
	}
}

func TestAnInterruptIsNoPass(t *testing.T) {
	tr := read(t, churn(0, 100))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	tables, err := Run(ctx, tr, Options{Progress: func(int64) { cancel() }})
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range tables[0].Rows {
		if r.Whole() && r.Checked < r.Played || r.Failure != nil || r.Refusal != nil {
			t.Errorf("got %+v", r)
		}
	}
}

func TestACAllocatorGetsARow(t *testing.T) {
	o := Options{Library: clib.Options{Path: "libc.so.6"}, Maps: true}
	if _, err := clib.Open(t.Context(), o.Library); err != nil && (runtime.GOOS != "linux" || os.Getenv("ALLOCHECK_CI") == "") {
		t.Skip("glibc cannot be loaded: ", err)
	}
	tr := read(t, churn(0, 3000)+"z = alloc 0")
	if r, d := compared(t, tr, o)[3], tr.Devices[0]; !r.Whole() || r.Name != "libc.so.6" || r.Checked != d.Len || r.HighWater < d.PeakLive || r.HighWater > 20*d.PeakLive {
		t.Errorf("got %+v for a peak of %d", r, d.PeakLive)
	}
	if r := compared(t, read(t, "a = alloc 5GiB"), o)[3]; r.NotRun == nil {
		t.Errorf("got %+v", r)
	}
	const afterALargeModel = `[{"name": "[memory]", "ts": 1, "args": {"Device Type": 0, "Bytes": 8, "Total Allocated": 5000000000}}]`
	tr, err := trace.Read(t.Context(), "profile", strings.NewReader(afterALargeModel))
	if err != nil {
		t.Fatal(err)
	}
	if r := compared(t, tr, o)[3]; !r.Whole() || !r.WithoutEarlier || r.Checked != 1 || r.Over(5e9) != 0 {
		t.Errorf("got %+v", r)
	}
}

func TestTheHighWaterOfALibraryThatSpreadsIsItsSmallestRegion(t *testing.T) {
	if _, err := exec.LookPath("cc"); runtime.GOOS != "linux" || err != nil && os.Getenv("ALLOCHECK_CI") == "" {
		t.Skip("it needs Linux and a C compiler")
	}
	// It works down from the top, and reuses nothing.
	const source = `char *low, *next;
		void *allocheck_open(char *memory, unsigned long size) { next = memory + size; return low = memory; }
		void *allocheck_alloc(void *heap, unsigned long size) { return size > next - low ? 0 : (next -= size); }`
	o := Options{Library: clib.Options{Path: filepath.Join(t.TempDir(), "down.so")}}
	cc := exec.Command("cc", "-shared", "-fPIC", "-o", o.Library.Path, "-xc", "-")
	cc.Stdin = strings.NewReader(source)
	if out, err := cc.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, blocks := range []uint64{1, 20} { // the first region is too small for 20
		r := compared(t, read(t, strings.Repeat("a = alloc 100000; free a;", int(blocks))), o)[3]
		if !r.Whole() || r.HighWater < blocks*100_000 || r.HighWater > blocks*101_100 {
			t.Errorf("%d blocks: got %+v", blocks, r)
		}
	}
}

func TestRealTracesPass(t *testing.T) {
	folder := os.Getenv("ALLOCHECK_TRACES")
	if folder == "" {
		t.Skip("ALLOCHECK_TRACES does not name a folder of traces")
	}
	// The high-water marks of an exact best fit over the rounded peak, as a separate program measured them.
	for file, want := range map[string]string{"recorded/cc1.mtrace.gz": "1.011", "recorded/python3.mtrace.gz": "1.019"} {
		tr, err := trace.ReadFile(t.Context(), filepath.Join(folder, file))
		if err != nil {
			t.Fatal(err)
		}
		d := tr.Devices[0]
		tables, err := Run(t.Context(), tr, Options{Capacity: 4 * d.PeakLive})
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range tables[0].Rows {
			ratio := fmt.Sprintf("%.3f", r.Over(tables[0].PeakRounded))
			if !r.Whole() || r.Checked != d.Len || r.HighWater < d.PeakLive || r.Name == "bestfit" && ratio != want {
				t.Errorf("%s: got %+v, at %s times the rounded peak", file, r, ratio)
			}
		}
	}
}
