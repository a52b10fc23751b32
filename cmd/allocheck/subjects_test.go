//go:build linux

package main

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/internal/catalog"
	"github.com/allocheck/allocheck/props"
)

func TestAFatalDefectRunsInAChild(t *testing.T) {
	got := runCommand(t.Context(), "allocheck 1\ncapacity 256\na = alloc 1\nrealloc a 256\n",
		"replay", "defect/refused-realloc-unlocks-twice", "-", "--json").targets(t, exitFound)
	if f := got[0].Failure; f == nil || f.Rule != "crash" || f.Steps != 2 {
		t.Errorf("%+v", got)
	}
}

func TestIsolationChangesNoStep(t *testing.T) {
	args := []string{"run", "defect/realloc-overlap", "--seed", "1", "--max-ops", "50000", "--parallel", "1", "--shrink-budget", "0", "--json"}
	plain := runCommand(t.Context(), "", args...).targets(t, exitFound)[0]
	isolated := runCommand(t.Context(), "", append(args, "--isolate")...).targets(t, exitFound)[0]
	if plain.Ops != isolated.Ops || plain.Failure.Script != isolated.Failure.Script {
		t.Errorf("%+v in this process, and %+v in a child", plain.Failure, isolated.Failure)
	}
}

func TestALibrarysPromisesAreFlags(t *testing.T) {
	const steps = "allocheck 1\na = alloc 1\nb = alloc 1\nc = calloc 2 3\n"
	if got := runCommand(t.Context(), steps, "replay", "--lib", "libc.so.6", "-", "--json").targets(t, exitClean); got[0].Name != "libc.so.6" || got[0].Ops != 6 {
		t.Errorf("%+v", got)
	}
	if got := runCommand(t.Context(), steps, "replay", "--lib", "libc.so.6", "--align", "1MiB", "-", "--json").targets(t, exitFound); got[0].Failure.Rule != "alignment" {
		t.Errorf("%+v", got[0].Failure)
	}
}

func TestWrongCallsWithALibrary(t *testing.T) {
	for args, want := range map[string]string{
		"run --prefix mi_":                                    "--prefix needs --lib",
		"run treap --align 8":                                 "--align needs --lib",
		"run --lib=":                                          "--lib needs a file",
		"run --lib libc.so.6 treap":                           "checked by itself",
		"run --lib libc.so.6 --device cuda":                   "goes with neither",
		"run --lib libc.so.6 --fit snug":                      "none of none, any, first",
		"run --lib libc.so.6 --max-size 1x":                   "is not a size",
		"run --lib libc.so.6 --ignore nope":                   "no rule",
		"run --lib libc.so.6 --lib libm.so.6":                 "--lib libm.so.6: ",
		"run --lib a --lib b --lib c --prefix a_ --prefix b_": "one prefix for all",
		"replay --lib a --lib b -":                            "replay takes one --lib",
		"trace --lib a --lib b -":                             "trace takes one --lib",
		"run zerocopy --device cuda":                          "runs on a real device",
		"run --lib libm.so.6":                                 "does not itself define malloc",
	} {
		if r := runCommand(t.Context(), "", strings.Fields(args)...); r.status != exitError || r.stdout != "" || !strings.Contains(r.stderr, want) {
			t.Errorf("%s: want %q, got %+v", args, want, r)
		}
	}
}

func TestEveryLibraryIsChecked(t *testing.T) {
	got := runCommand(t.Context(), "", "run", "--lib", "libc.so.6", "--prefix", "", "--lib", "libc.so.6", "--prefix", "__libc_",
		"--concurrent=false", "--seed", "1", "--max-ops", "100", "--parallel", "1", "--json").targets(t, exitClean)
	if len(got) != 2 || got[0].Name != "libc.so.6" || got[1].Name != "libc.so.6:__libc_" || got[0].Ops < 100 || got[1].Ops < 100 {
		t.Errorf("%+v", got)
	}
}

func TestLibrariesHaveDifferentNames(t *testing.T) {
	f := libraryFlags{paths: []string{"old/a.so", "new/a.so", "a.so", "new/b.so", "old/a.so"}}
	all, err := f.libraries()
	var names []string
	for _, l := range all {
		names = append(names, l.nameAmong(all))
	}
	if want := []string{"old/a.so", "new/a.so", "a.so", "b.so"}; err != nil || !slices.Equal(names, want) {
		t.Errorf("got %q, %v", names, err)
	}
}

func TestARepeatedNumberOverridesAndSaysSo(t *testing.T) {
	r := runCommand(t.Context(), "", strings.Fields("run treap --seed 1 --seed 2 --max-ops 50 --max-ops=50 --ignore fit --ignore bounds --json")...)
	if r.targets(t, exitClean)[0].Seed != 2 || r.stderr != "warning: --seed is given more than once, and only the last holds: 2\n" {
		t.Errorf("%+v", r)
	}
}

func TestARepeatedNameOverridesAndSaysSo(t *testing.T) {
	for args, want := range map[string]string{
		"zerocopy --device cuda --device mock":                             "--device is given more than once, and only the last holds: mock",
		"--lib libc.so.6 --concurrent=false --prefix no_ --prefix __libc_": "--prefix is given more than once, and only the last holds: __libc_",
	} {
		r := runCommand(t.Context(), "", strings.Fields("run --seed 1 --max-ops 50 --parallel 1 --json "+args)...)
		if len(r.targets(t, exitClean)) != 1 || !strings.Contains(r.stderr, want) {
			t.Errorf("%s: %+v", args, r)
		}
	}
}

func TestEachResultNamesItsDevice(t *testing.T) {
	page := filepath.Join(t.TempDir(), "page.html")
	args := []string{"run", "zerocopy", "treap", "--seed", "1", "--max-ops", "50"}
	if got := runCommand(t.Context(), "", append(args, "--json")...).targets(t, exitClean); got[0].Device != "mock" || got[1].Device != "none" {
		t.Errorf("%+v", got)
	}
	rows := strings.Split(runCommand(t.Context(), "", append(args, "--html", page)...).stdout, "\n")
	for i, want := range []string{"DEVICE", "mock", "none"} {
		if strings.Fields(rows[i])[5] != want {
			t.Errorf("want %s in %q", want, rows[i])
		}
	}
	if text := readText(t, page); strings.Count(text, `"device":`) != 1 || !strings.Contains(text, `"device":"mock"`) {
		t.Error("the page does not name the device of zerocopy alone")
	}
}

func TestOnlyATargetThatGotTheRealDeviceSaysCUDA(t *testing.T) {
	f := subjectFlags{device: cudaDevice}
	for name, want := range map[string]string{"pool": "cuda", "zerocopy": "mock", "defect/pool-early-reuse": "mock", "treap": ""} {
		e, err := catalog.Lookup(name)
		if err != nil {
			t.Fatal(err)
		}
		if e.OnCUDA != nil {
			e.OnCUDA = func() (props.Target, error) { return e.Target, nil } // there may be no GPU
		}
		if s, err := f.subjectOf(e); err != nil || s.device != want || slices.Contains(s.arguments, "--device=cuda") != (want == "cuda") {
			t.Errorf("%s: %+v, %v", name, s, err)
		}
	}
}
