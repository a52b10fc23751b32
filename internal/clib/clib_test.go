//go:build linux && (amd64 || arm64)

package clib

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/blocks"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/malloc"
	"github.com/allocheck/allocheck/internal/kinds/malloc/mallocdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

// These tests replay known scripts. That the search finds each bug by itself is for .ci/checks/clib.

// build compiles a library from C text, which may include the files of testdata.
func build(t *testing.T, source string, more ...string) string {
	t.Helper()
	if _, err := exec.LookPath("cc"); err != nil && os.Getenv("ALLOCHECK_CI") == "" {
		t.Skip("there is no C compiler: ", err)
	}
	path := filepath.Join(t.TempDir(), "lib.so")
	cmd := exec.Command("cc", append(more, "-shared", "-fPIC", "-g", "-fno-builtin", "-I.", "-Itestdata", "-I../../include", "-o", path, "-xc", "-")...)
	cmd.Stdin = strings.NewReader(source)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return path
}

func include(name string) string { return `#include "` + name + `"` + "\n" }

func parse(t *testing.T, steps string) script.Script {
	t.Helper()
	s, err := script.Parse("test", strings.NewReader("allocheck 1\n"+strings.ReplaceAll(steps, ";", "\n")))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func open(t *testing.T, o Options, c search.Config) (machine.Target, search.Config) {
	t.Helper()
	s, err := Open(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	s.Isolate(t.Context(), &c)
	spawn := c.Spawn
	c.Spawn = func() (search.Executor, error) {
		x, err := spawn()
		return untimed{x}, err
	}
	return s.Target, c
}

// untimed takes the limits on time out of batches, so that a seed gives the same jobs on a busy machine.
type untimed struct{ search.Executor }

func (x untimed) Execute(ctx context.Context, job search.Job) (run.Result, error) {
	if job.Batch != nil {
		batch := *job.Batch
		batch.Pause, batch.Stop = 0, 0
		job.Batch = &batch
	}
	return x.Executor.Execute(ctx, job)
}

func replay(t *testing.T, o Options, c search.Config, steps string) search.Report {
	t.Helper()
	target, c := open(t, o, c)
	r, err := search.Replay(t.Context(), target, c, parse(t, steps), false)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestEachBugBreaksItsRuleAndTheBaseDoesNot(t *testing.T) {
	heap, region := build(t, include("heap.c")), build(t, include("example.c"))
	object := build(t, include("heap.c"), "-c")
	paths, err := filepath.Glob("testdata/wrong/*.c")
	if err != nil || len(paths) == 0 {
		t.Fatal(paths, err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		said := regexp.MustCompile(`// rules: (.*)\n// script: (.*)`).FindStringSubmatch(string(text))
		if said == nil {
			continue // no short script shows it
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			base, with, c := heap, []string(nil), search.Config{StepTimeout: racebuild.Patience}
			if strings.Contains(string(text), "heap.h") {
				with = []string{object}
			} else if strings.Contains(string(text), "example.c") {
				base = region
			}
			if r := replay(t, Options{Path: base}, c, said[2]); r.Failure != nil {
				t.Errorf("the base fails: %v", r.Failure)
			}
			if said[1] == "hang" {
				c.StepTimeout = 100 * time.Millisecond
			}
			f := replay(t, Options{Path: build(t, include(path), with...)}, c, said[2]).Failure
			if f == nil || !slices.Contains(strings.Fields(said[1]), string(f.Rule)) {
				t.Fatalf("want one of %q, got %+v", said[1], f)
			}
			if f.Rule == machine.RuleCrash && !strings.Contains(f.Stack, filepath.Base(path)+":") {
				t.Errorf("the stack names no line of C:\n%s", f.Stack)
			}
		})
	}
}

func TestAPlainBugIsNotBlamedOnThreads(t *testing.T) {
	const dropsOddBytes = "void *realloc(void *block, size_t size) { void *b = malloc(size); if (!b || !block) return b;" +
		"size_t n = malloc_usable_size(block); __builtin_memcpy(b, block, (n < size ? n : size) & ~7); free(block); return b; }"
	o := Options{Path: build(t, include("heap.h")+dropsOddBytes, "testdata/heap.c")}
	target, c := open(t, o, search.Config{Seed: 1, MaxOps: 200_000, ShrinkBudget: time.Nanosecond})
	// The search begins with a race, which meets the bug.
	sample := c.Sample
	c.Sample = func(ctx context.Context, x search.Executor, b search.Batch, done *run.Tally) (run.Result, error) {
		done.Offered[commondef.Race] = true
		for !slices.ContainsFunc(chooseJob(b, true).Script.Steps, isRace) {
			b.First++
		}
		if r, err := x.Execute(ctx, chooseJob(b, true)); err != nil || r.Violation == nil || !slices.ContainsFunc(r.Script.Steps, isRace) {
			t.Errorf("the race gave %v, %v", r.Violation, err)
		}
		return sample(ctx, x, b, done)
	}
	r, err := search.Search(t.Context(), target, c)
	if err != nil || r.Failure == nil || r.Failure.Rule != blockdef.RuleContent || strings.Contains(r.Failure.Script.String(), "race") {
		t.Fatalf("got %+v, %v", r.Failure, err)
	}
}

func TestABurstOfFreesReachesTheListsBehindACache(t *testing.T) {
	// Past the eighth free in a row, a chunk of one class goes to the list of the next.
	const misfiles = "void give(char *chunk, size_t class) { static size_t last, run; run = class == last ? run + 1 : 0; last = class;" +
		"class += class == 9 && run >= 8; *(void **)chunk = chunks[class]; chunks[class] = chunk; }"
	for source, wrong := range map[string]bool{"": false, misfiles: true} {
		target, c := open(t, Options{Path: build(t, include("heap.h")+source, "testdata/heap.c")}, search.Config{})
		found := false
		for seed := uint64(0); seed < 8 && !found; seed++ {
			random := rng.New(seed, 0)
			r, err := search.Replay(t.Context(), target, c, malloc.CacheOverflowScript(&random), false)
			if err != nil || r.Tally.Skipped > 0 {
				t.Fatal(r.Tally, err)
			}
			found = r.Failure != nil
		}
		if found != wrong {
			t.Errorf("with %q, a failure was found: %v", source, found)
		}
	}
}

func TestWhatIsLegalPasses(t *testing.T) {
	for name, o := range map[string]Options{
		"glibc":   {Path: "libc.so.6"},
		"bump":    {Path: build(t, include("right/bump.c"))},
		"quirks":  {Path: build(t, include("right/quirks.c")), Prefix: "odd_"},
		"example": {Path: build(t, include("example.c")), Promises: blocks.Promises{Align: 8}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			target, c := open(t, o, search.Config{Seed: 1, MaxOps: 4000, StepTimeout: racebuild.Patience})
			r, err := search.Search(t.Context(), target, c)
			if err != nil || r.Failure != nil {
				t.Fatal(r.Failure, err)
			}
			// dlsym finds glibc's calloc in every one of them.
			if called := r.Tally.Steps[mallocdef.Calloc] > 0; called != (name == "glibc") {
				t.Errorf("calloc was called %d times", r.Tally.Steps[mallocdef.Calloc])
			}
		})
	}
}

func TestPromisesChangeTheRules(t *testing.T) {
	eight, region := build(t, include("wrong/bump-aligns-to-8.c")), build(t, include("example.c"))
	const misaligns = "a = alloc 1; b = alloc 16"
	for _, c := range []struct {
		options Options
		ignore  []machine.Rule
		steps   string
		want    machine.Rule
	}{
		{Options{Path: eight}, nil, misaligns, blockdef.RuleAlignment},
		{Options{Path: eight}, nil, "a = alloc 1; b = alloc 15", ""},
		{Options{Path: eight}, []machine.Rule{blockdef.RuleAlignment}, misaligns, ""},
		{Options{Path: eight, Promises: blocks.Promises{Align: 8}}, nil, misaligns, ""},
		{Options{Path: eight, Promises: blocks.Promises{Align: 16}}, nil, "a = alloc 1; b = alloc 1", blockdef.RuleAlignment},
		{Options{Path: eight, NeverRefuses: true}, nil, "a = alloc 1MiB; b = alloc 1", blockdef.RuleRefusal},
		{Options{Path: region, Promises: blocks.Promises{Zeroed: true}}, nil, "a = alloc 1", blockdef.RuleZeroed},
		{Options{Path: region, Promises: blocks.Promises{Recovers: true}}, nil, "capacity 256; a = alloc 128; b = alloc 128", blockdef.RuleRecovers},
	} {
		var got machine.Rule
		if f := replay(t, c.options, search.Config{Ignore: c.ignore}, c.steps).Failure; f != nil {
			got = f.Rule
		}
		if got != c.want {
			t.Errorf("%+v on %q: want the rule %q, got %q", c.options, c.steps, c.want, got)
		}
	}
}

func TestAFailureThatNeedsEarlierRunsGetsThemInItsScript(t *testing.T) {
	path := build(t, include("heap.c")+`
		void *my_malloc(size_t size) { static int calls; if (++calls == 20) abort(); return allocate(size, 1); }`)
	target, c := open(t, Options{Path: path, Prefix: "my_"}, search.Config{ShrinkBudget: -1})
	x, err := c.Spawn()
	if err != nil {
		t.Fatal(err)
	}
	found, err := x.Execute(t.Context(), search.Job{Batch: &search.Batch{Seed: 1, MaxRuns: 100, MaxLength: 4}})
	if err != nil || x.Close() != nil || found.Violation == nil || len(found.Script.Steps) > 4 {
		t.Fatalf("%+v, %v", found, err)
	}
	f, err := search.Reduce(t.Context(), target, c, search.Finding{Result: found})
	if err != nil || len(f.Script.Steps) != 20 || f.Replayed != f.Replays || !strings.Contains(f.Message, "SIGABRT") {
		t.Fatalf("%+v, %v", f, err)
	}
}

func TestALibraryThatCannotBeCheckedIsAnError(t *testing.T) {
	prefixed := build(t, "void *my_malloc(unsigned long size) { return 0; }")
	for want, o := range map[string]Options{
		"no such file":                  {Path: "testdata/none.so"},
		"cannot load the library":       {Path: "testdata/heap.c"},
		"is not a file":                 {Path: "testdata"},
		"does not itself define malloc": {Path: "libm.so.6"},
		"try --prefix my_":              {Path: prefixed},
		"leave out --prefix":            {Path: build(t, include("right/bump.c")), Prefix: "my_"},
		"both are required":             {Path: build(t, "void *allocheck_open(void *m, unsigned long size) { return m; }")},
		"before it reached the check":   {Path: build(t, "__attribute__((constructor)) static void die(void) { __builtin_trap(); }")},
		"need an allocator in a region": {Path: "libc.so.6", Promises: blocks.Promises{Fit: blocks.BestFit}},
		"not a power of two":            {Path: "libc.so.6", Promises: blocks.Promises{Align: 3}},
	} {
		if _, err := Open(t.Context(), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	target, c := open(t, Options{Path: prefixed, Prefix: "my_"}, search.Config{MaxOps: 100})
	if _, err := search.Search(t.Context(), target, c); err == nil || !strings.Contains(err.Error(), "nothing was ever granted") {
		t.Errorf("a malloc that always refuses gave %v", err)
	}
}

func TestMeasure(t *testing.T) {
	const steps = "a = alloc 100; b = aligned 5000 64; c = alloc 0; realloc b 9000; free c; d = alloc 8000; free b; free a"
	measure := func(source string, capacity uint64, more ...string) (m Measurement, placed []int) {
		m, err := Measure(t.Context(), Options{Path: build(t, source, more...)}, Workload{
			Steps: slices.Values(parse(t, steps).Steps), Capacity: capacity, Timed: true,
			Placed: func(step int, _ uint64) { placed = append(placed, step) },
		})
		if err != nil {
			t.Fatal(err)
		}
		return m, placed
	}
	// The blocks begin at 16, 192, 8368 and, in the chunk that b left, 144. So they cover five pages.
	if m, placed := measure(include("heap.c"), 0); m.Violation != nil || m.Refused != -1 || m.HighWater != 5*pageSize || !slices.Equal(placed, []int{0, 1, 3, 5}) {
		t.Errorf("a malloc family: %+v, placed %v", m, placed)
	}
	// It has neither aligned nor realloc, so b is freed and taken again, at 104.
	if m, _ := measure(include("example.c"), 1<<20); m.Violation != nil || m.Refused != -1 || m.HighWater != 104+9000+8000 {
		t.Errorf("a region: %+v", m)
	}
	if m, _ := measure(include("example.c"), 10_000); m.Violation != nil || m.Refused != 5 || m.HighWater != 104+9000 {
		t.Errorf("a small region: %+v", m)
	}
	if m, _ := measure(include("heap.h")+"void *realloc(void *block, size_t size) { return malloc(size); }", 0, "testdata/heap.c"); m.Violation == nil || m.Violation.Rule != blockdef.RuleContent || m.Step != 3 {
		t.Errorf("a realloc that does not copy: %+v", m)
	}
	if m, _ := measure(include("heap.h")+"void free(void *block) { __builtin_trap(); }", 0, "testdata/heap.c"); m.Violation == nil || m.Violation.Rule != machine.RuleCrash || m.Step != 3 ||
		!strings.HasSuffix(m.Violation.Message, ", in the call") {
		t.Errorf("a free that crashes: %+v", m)
	}
	for rule, source := range map[machine.Rule]string{
		commondef.RuleValidate: include("example.c") + "int allocheck_validate(void *heap) { return stack.newest != NULL; }",
		blockdef.RuleBounds:    include("example.c") + "void *allocheck_aligned(void *heap, size_t size, size_t align) { *stack.end = 0; stack.next += 24; return allocheck_alloc(heap, size); }",
		blockdef.RuleAlignment: "_Alignas(16) char pool[1 << 16]; void *malloc(unsigned long size) { static char *next = pool + 8; return (next += size) - size; }",
	} {
		if m, _ := measure(source, 1<<20); m.Violation == nil || m.Violation.Rule != rule {
			t.Errorf("want %s, got %+v", rule, m.Violation)
		}
	}
}

func isRace(s script.Step) bool { return s.Op == commondef.Race }
