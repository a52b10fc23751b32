package main

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/internal/catalog"
)

type ran struct {
	status         int
	stdout, stderr string
}

func runCommand(ctx context.Context, stdin string, args ...string) ran {
	var stdout, stderr strings.Builder
	status := execute(ctx, args, strings.NewReader(stdin), &stdout, &stderr)
	return ran{status, stdout.String(), stderr.String()}
}

func (r ran) targets(t *testing.T, status int) []targetJSON {
	t.Helper()
	var out checkJSON
	if err := json.Unmarshal([]byte(r.stdout), &out); err != nil || r.status != status {
		t.Fatalf("want status %d and one object, got %+v: %v", status, r, err)
	}
	return out.Targets
}

func TestRunChecksEveryProductionTarget(t *testing.T) {
	r := runCommand(t.Context(), "", "run", "--seed", "1", "--max-ops", "500")
	if r.status != exitClean || r.stderr != "" {
		t.Fatalf("%+v", r)
	}
	rows := strings.Split(r.stdout, "\n")[1:]
	for i, e := range catalog.Production() {
		if cells := strings.Fields(rows[i]); cells[0] != e.Name || cells[1] != "ok" {
			t.Errorf("the row for %s is %q", e.Name, rows[i])
		}
	}
}

func TestAFailureIsSavedAndReplays(t *testing.T) {
	dir := t.TempDir()
	got := runCommand(t.Context(), "", "run", "defect/realloc-overlap", "bestfit",
		"--seed", "1", "--max-ops", "50000", "--parallel", "1", "--shrink-budget", "5m", "--json", "--save", dir).targets(t, exitFound)
	f := got[0].Failure
	if f == nil || f.Rule != "overlap" || f.Steps > 5 || got[1].Failure != nil || got[1].Ops < 50000 {
		t.Fatalf("%+v", got)
	}
	saved, err := filepath.Glob(filepath.Join(dir, "overlap-*.ops"))
	if err != nil || len(saved) != 1 {
		t.Fatal(saved, err)
	}
	again := runCommand(t.Context(), "", "replay", "defect/realloc-overlap", saved[0], "--json").targets(t, exitFound)
	if again[0].Failure.Script != f.Script {
		t.Errorf("the replay made\n%s", again[0].Failure.Script)
	}
	if r := runCommand(t.Context(), f.Script, "replay", "treap", "-", "--json"); r.targets(t, exitClean)[0].Ops == 0 || !strings.Contains(r.stdout, `"failure": null`) {
		t.Errorf("%+v", r)
	}
	if r := runCommand(t.Context(), f.Script, "replay", "bestfit", "-"); r.status != exitClean || !strings.Contains(r.stderr, "did nothing") {
		t.Errorf("bestfit has no realloc, and the replay does not say so: %+v", r)
	}
}

func TestIgnoreSearchesOn(t *testing.T) {
	args := []string{"run", "defect/base-not-aligned", "--seed", "1", "--max-ops", "2000", "--json"}
	runCommand(t.Context(), "", args...).targets(t, exitFound)
	runCommand(t.Context(), "", append(args, "--ignore", "alignment,fit")...).targets(t, exitClean)
}

func TestAnInterruptPrintsWhatThereIs(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	r := runCommand(ctx, "", "run", "treap", "bestfit", "--budget", "1h", "--json")
	if got := r.targets(t, exitClean); len(got) != 1 || !got[0].Interrupted || !strings.Contains(r.stderr, "interrupted") {
		t.Errorf("%+v", r)
	}
}

func TestListNamesOneTargetALine(t *testing.T) {
	names := strings.Split(runCommand(t.Context(), "", "list").stdout, "\n")
	for _, want := range []string{"treap", "treap/worst-fit", "bestfit", "bump", "zerocopy", "differential", "defect/realloc-overlap"} {
		if !slices.Contains(names, want) {
			t.Errorf("%s is not listed", want)
		}
	}
}

func TestWrongCallsNameTheCause(t *testing.T) {
	bad := filepath.Join(t.TempDir(), "bad.ops")
	if err := os.WriteFile(bad, []byte("allocheck 1\nmalloc 3\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for want, args := range map[string][]string{
		"name a command":       {},
		`unknown command "ru"`: {"ru"},
		"--bogus":              {"run", "--bogus"},
		`no target "treep"`:    {"run", "treep"},
		"--budget":             {"run", "--budget", "0s"},
		"--max-ops":            {"run", "--max-ops", "0"},
		"--seed":               {"run", "--seed", "-1"},
		`no rule "speed"`:      {"run", "--ignore", "speed"},
		"mock or cuda":         {"run", "--device", "tpu"},
		"a target and a file":  {"replay", "treap"},
		"nowhere.ops":          {"replay", "treap", "nowhere.ops"},
		"bad.ops:2: unknown":   {"replay", "treap", bad},
	} {
		if r := runCommand(t.Context(), "", args...); r.status != exitError || r.stdout != "" || !strings.Contains(r.stderr, want) {
			t.Errorf("%q: want an error with %q, got %+v", args, want, r)
		}
	}
}
