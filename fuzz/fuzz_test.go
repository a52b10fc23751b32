package fuzz_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/fuzz"
	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/catalog"
	"github.com/allocheck/allocheck/internal/wire"
	"github.com/allocheck/allocheck/props"
)

func lookup(t testing.TB, name string) props.Target {
	t.Helper()
	e, err := catalog.Lookup(name)
	if err != nil {
		t.Fatal(err)
	}
	return e.Target
}

func wantIn(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("nothing matches %q in\n%s", pattern, text)
		}
	}
}

func panicOf(f func()) (text string) {
	defer func() {
		if cause := recover(); cause != nil {
			text = fmt.Sprint(cause)
		}
	}()
	f()
	return ""
}

func TestRandomBytesFindADefect(t *testing.T) {
	t.Chdir(t.TempDir())
	target, r, data := lookup(t, "defect/realloc-overlap"), rng.New(1, 0), make([]byte, 128)
	text := panicOf(func() {
		for range 5000 {
			for i := range data {
				data[i] = byte(r.Uint64())
			}
			fuzz.Bytes(target, data)
		}
	})
	wantIn(t, text, `^allocheck: [a-z]+\n`, `realloc \w+ \d+ .*<- here`, "saved as testdata/allocheck/TestRandomBytesFindADefect/")
}

func TestTheStartersGoDeep(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"past-512-blocks", "exact-fit-refused", "rounding-wraps"} {
		wantIn(t, name+panicOf(func() {
			for _, data := range wire.Starters() {
				fuzz.Bytes(lookup(t, "defect/"+name), data, props.ShrinkBudget(0))
			}
		}), "found by fuzzing")
	}
}

func TestGeneratedInputsAimAtTheTargetsThresholds(t *testing.T) {
	t.Chdir(t.TempDir())
	target := lookup(t, "defect/deep-edge-distance")
	wantIn(t, panicOf(func() {
		for _, data := range wire.Generated(false) {
			fuzz.Bytes(target, data, props.ShrinkBudget(0))
		}
	}), "found by fuzzing")
}

func TestBytesPanicsOnAFaultyCall(t *testing.T) {
	wantIn(t, panicOf(func() { fuzz.Bytes(props.Target{}, nil) }), "the Target is the zero value")
	wantIn(t, panicOf(func() { fuzz.Bytes(target, nil, props.Exhaustive(1)) }), "only with the default engine")
}

// FuzzChild is what the tests of Native run, in a child process.
//
//nightly:skip
func FuzzChild(f *testing.F) {
	name := os.Getenv("ALLOCHECK_TARGET")
	if name == "" {
		f.Skip("the tests of Native run this")
	}
	fuzz.Native(f, lookup(f, name))
}

func child(t *testing.T, target string, args ...string) (output string, passed bool) {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("ALLOCHECK_TARGET", target)
	out, err := exec.CommandContext(t.Context(), self, append([]string{"-test.run=^FuzzChild$"}, args...)...).CombinedOutput()
	return string(out), err == nil
}

func scripts(t *testing.T, dir string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*.ops"))
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

func TestNativeReportsOnceAndReplaysWhatItSaved(t *testing.T) {
	t.Chdir(t.TempDir())
	out, passed := child(t, "defect/realloc-overlap")
	if saved := scripts(t, "testdata/allocheck/FuzzChild"); passed || len(saved) != 1 || strings.Count(out, "<- here") != 1 {
		t.Fatalf("the seeds saved %v and said\n%s", saved, out)
	}
	out, _ = child(t, "defect/realloc-overlap")
	wantIn(t, out, "--- FAIL: FuzzChild/seed#0 ")

	if err := os.WriteFile("testdata/allocheck/FuzzChild/edited.ops", []byte("allocheck 1\naloc 3\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	out, _ = child(t, "treap")
	wantIn(t, out, `edited.ops:2: unknown step "aloc"`)
}

func TestNativeExportsItsInputs(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("ALLOCHECK_SEEDS", "off")
	for dir, input := range map[string]string{"testdata/fuzz/FuzzChild": "\xc0\x04", "cache/FuzzChild": "\xc0\x06\xd0"} {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, "input"), wire.ToGoFile([]byte(input)), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	exported := func(dir string, args ...string) (text string) {
		t.Setenv("ALLOCHECK_EXPORT", dir)
		if out, passed := child(t, "bestfit", args...); !passed {
			t.Fatal(out)
		}
		for _, path := range scripts(t, dir) {
			file, _ := os.ReadFile(path)
			text += string(file)
		}
		return text
	}
	const checkedIn, cached = `allocheck 1\ncapacity \d+\n(\w+ \d+\n)*a = \w+ 5( 1)?\n`, `a = \w+ 7( 1)?\nfree a\n`
	wantIn(t, exported("seeds"), "^"+checkedIn+"$")
	wantIn(t, exported("fuzzed", "-test.fuzz=^FuzzChild$", "-test.fuzztime=3x", "-test.parallel=1", "-test.fuzzcachedir=cache"), checkedIn, cached)
}
