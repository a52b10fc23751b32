//go:build linux

package main

import (
	"strings"
	"testing"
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
		"run --prefix mi_":                  "--prefix needs --lib",
		"run treap --align 8":               "--align needs --lib",
		"run --lib=":                        "--lib needs a file",
		"run --lib libc.so.6 treap":         "checked by itself",
		"run --lib libc.so.6 --device cuda": "goes with neither",
		"run --lib libc.so.6 --fit snug":    "none of none, any, first",
		"run --lib libc.so.6 --max-size 1x": "not a whole number",
		"run --lib libc.so.6 --ignore nope": "no rule",
		"run --lib libm.so.6":               "does not itself define malloc",
	} {
		if r := runCommand(t.Context(), "", strings.Fields(args)...); r.status != exitError || r.stdout != "" || !strings.Contains(r.stderr, want) {
			t.Errorf("%s: want %q, got %+v", args, want, r)
		}
	}
}
