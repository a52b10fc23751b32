//go:build linux && (amd64 || arm64)

package clib

import (
	"strings"
	"testing"
	"time"

	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/internal/isolate"
	"github.com/allocheck/allocheck/internal/kinds/blocks"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/search"
)

func ruleOf(r search.Report) machine.Rule {
	if r.Failure == nil {
		return ""
	}
	return r.Failure.Rule
}

func TestAnEmptyBlockLiesInNoLiveBlock(t *testing.T) {
	// Other blocks lie 64 bytes apart. An empty one lies as far past the newest as its alignment says, less 1.
	path := build(t, `
		static _Alignas(64) char pool[4096];
		static char *newest = pool;
		void *malloc(unsigned long size) { return size ? newest += 64 : newest; }
		void *calloc(unsigned long count, unsigned long size) { return malloc(count * size); }
		void *aligned_alloc(unsigned long align, unsigned long size) { return align == 4096 ? (void *)-1 : align == 2048 ? 0 : newest + align - 1; }
		int posix_memalign(void **out, unsigned long align, unsigned long size) { *out = malloc(size); return 0; }
		void *realloc(void *block, unsigned long size) { return malloc(size); }
		void free(void *block) {}`)
	for steps, wrong := range map[string]bool{
		"a = alloc 8; b = alloc 0":                               true,
		"a = alloc 8; b = calloc 0 4":                            true,
		"a = alloc 8; b = realloc_null 0":                        true,
		"a = alloc 8; b = posix_memalign 0 8":                    true,
		"a = alloc 8; b = alloc 8; realloc a 0":                  true,
		"a = alloc 8; b = aligned 0 8":                           true,
		"a = aligned 0 128; b = alloc 64":                        true,
		"a = alloc 0; b = alloc 0":                               false,
		"a = aligned 0 4096; b = aligned 0 4096":                 false,
		"a = aligned 0 128; b = aligned 0 128; c = alloc 64":     true,
		"a = alloc 7; b = aligned 0 8":                           false,
		"a = aligned 0 128; b = alloc 63":                        false,
		"a = aligned 0 128; free a; b = alloc 64":                false,
		"a = alloc 8; free a; b = alloc 0":                       false,
		"a = alloc 8; realloc a 0; realloc a 0":                  false,
		"a = alloc 0; realloc a 8; b = aligned 0 16":             false,
		"a = aligned 0 2048; b = aligned 0 2048; free a; free b": false,
	} {
		if r := replay(t, Options{Path: path}, search.Config{}, steps); wrong && ruleOf(r) != blockdef.RuleOverlap || !wrong && r.Failure != nil {
			t.Errorf("%s: got %v", steps, r.Failure)
		}
	}
	// allocheck.h promises nothing of an empty block's address.
	region := build(t, `
		void *allocheck_open(void *memory, unsigned long size) { return memory; }
		void *allocheck_alloc(void *heap, unsigned long size) { return heap; }`)
	if f := replay(t, Options{Path: region}, search.Config{}, "a = alloc 8; b = alloc 0; c = alloc 0").Failure; f != nil {
		t.Errorf("in a region: %v", f)
	}
}

func TestRecoveryComparesTheRequestsThatWereMade(t *testing.T) {
	// malloc has one block of 4096 bytes, and can give a larger one only once. calloc has one of 8192.
	path := build(t, `
		static _Alignas(16) char small[4096], zero[8192], large[4 << 20];
		static int large_used;
		void *malloc(unsigned long size) { return size <= 4096 ? small : size > 1 << 20 && size <= sizeof large && !large_used++ ? large : 0; }
		void *calloc(unsigned long count, unsigned long size) { return count == 1 && size == 8192 ? __builtin_memset(zero, 0, size) : 0; }
		void free(void *block) {}`)
	for steps, want := range map[string]string{
		"a = alloc 4096; free a; b = alloc 0xffffffffffffffff":       "",
		"a = alloc 4096; free a; b = alloc 1GiB":                     "",
		"a = alloc 4096; free a; b = calloc 0x100000000 0x100000000": "",
		"a = alloc 4096; free a; b = realloc_null 8MiB":              "",
		"a = calloc 1 8192": "",
		"a = alloc 2MiB":    "when new it granted 2097152 bytes",
	} {
		f := replay(t, Options{Path: path, Promises: blocks.Promises{Recovers: true}}, search.Config{}, steps).Failure
		if (f == nil) != (want == "") || f != nil && (f.Rule != blockdef.RuleRecovers || !strings.Contains(f.Message, want)) {
			t.Errorf("%s: got %v", steps, f)
		}
	}
}

func TestEachFunctionMayHangOnALargeSize(t *testing.T) {
	path := build(t, include("wrong/large-search-never-ends.c"), "testdata/heap.c")
	for _, steps := range []string{"a = calloc 1024 1MiB", "a = alloc 1; realloc a 4GiB", "a = posix_memalign 64TiB 64"} {
		t.Run(steps, func(t *testing.T) {
			t.Parallel()
			if r := replay(t, Options{Path: path}, search.Config{StepTimeout: 100 * time.Millisecond}, steps); ruleOf(r) != machine.RuleHang {
				t.Errorf("got %v", r.Failure)
			}
		})
	}
}

func TestARunThatAFillCutsShortIsCounted(t *testing.T) {
	t.Setenv(isolate.MemoryVariable, "64MiB")
	// It fills all its reserve for any size but 1, and only a large request accounts for that.
	path := build(t, `
		#include <sys/mman.h>
		void *malloc(unsigned long size) {
			static char *reserve;
			if (!reserve) reserve = mmap(0, 3ul << 30, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
			return size == 1 ? reserve : __builtin_memset(reserve, 1, 3ul << 30);
		}`)
	c := search.Config{StepTimeout: racebuild.Patience}
	if r := replay(t, Options{Path: path}, c, "a = alloc 3GiB"); r.Failure != nil || !strings.HasPrefix(Untested(r.Reach), "the rest of 1 run ") {
		t.Errorf("a large request: %v, and reached %v", r.Failure, r.Reach.Counters)
	}
	if r := replay(t, Options{Path: path}, c, "a = alloc 2"); ruleOf(r) != machine.RuleCrash || Untested(r.Reach) != "" {
		t.Errorf("a small request: %v, and reached %v", r.Failure, r.Reach.Counters)
	}
}

func TestARegionThatDoesNotOpenIsCounted(t *testing.T) {
	o := Options{Path: build(t, `
		void *allocheck_open(void *memory, unsigned long size) { return size < 1024 ? 0 : memory; }
		void *allocheck_alloc(void *heap, unsigned long size) { return heap; }`)}
	for steps, counted := range map[string]bool{"capacity 1023; a = alloc 1": true, "capacity 1024; a = alloc 1": false} {
		if r := replay(t, o, search.Config{}, steps); r.Failure != nil || strings.Contains(Untested(r.Reach), "1 run in a region") != counted {
			t.Errorf("%s: %v, and reached %v", steps, r.Failure, r.Reach.Counters)
		}
	}
}
