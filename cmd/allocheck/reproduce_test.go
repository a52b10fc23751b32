//go:build linux

package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

// glibc aligns no small block to a gigabyte.
const (
	brokenPromise = "allocheck 1\npromise align 1GiB\n"
	twoBlocks     = "a = alloc 100\nb = alloc 100\n"
)

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// shellWords has a shell split a command.
func shellWords(t *testing.T, command string) []string {
	t.Helper()
	out, err := exec.Command("sh", "-c", `printf '%s\0' `+command).Output()
	if err != nil {
		t.Fatal(command, err)
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
}

func TestAScriptFailsAgainWithoutItsFlags(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "it's $HOME; *")
	page := filepath.Join(t.TempDir(), "page.html")
	found := runCommand(t.Context(), "", "run", "--lib", "libc.so.6", "--align", "1GiB", "--concurrent=false", "--max-size", "4KiB",
		"--seed", "1", "--max-ops", "5000", "--parallel", "1", "--shrink-budget", "1ms", "--save", dir, "--html", page)
	parts := regexp.MustCompile(`(?s)(    allocheck 1\n.*?)\n\n.*To replay it:\n\n    (.*)\n`).FindStringSubmatch(found.stdout)
	if found.status != exitFound || parts == nil {
		t.Fatalf("%+v", found)
	}
	words := shellWords(t, parts[2])
	if r := runCommand(t.Context(), "", words[1:]...); r.status != exitFound || r.stderr != "" {
		t.Errorf("%q gave %+v", words, r)
	}
	var shown struct {
		Targets []struct {
			Failure struct {
				Script string
				Replay struct{ Command string }
			}
		}
	}
	if err := json.Unmarshal([]byte(regexp.MustCompile(`(?s)id="data">(.*?)</script>`).FindStringSubmatch(readText(t, page))[1]), &shown); err != nil {
		t.Fatal(err)
	}
	onPage := shown.Targets[0].Failure
	if onPage.Replay.Command != parts[2] {
		t.Errorf("the page shows %q", onPage.Replay.Command)
	}
	saved := readText(t, words[len(words)-1])
	shrunk := runCommand(t.Context(), brokenPromise+twoBlocks, "replay", "--lib", "libc.so.6", "-", "--shrink", "--json")
	for from, text := range map[string]string{
		"file": saved, "account": parts[1], "page": onPage.Script, "JSON of a shrunk replay": shrunk.targets(t, exitFound)[0].Failure.Script,
	} {
		r := runCommand(t.Context(), text, "replay", "--lib", "libc.so.6", "-")
		if r.status != exitFound || !strings.Contains(r.stdout, "FAIL alignment") || !strings.Contains(r.stderr, "taken from the script: --align=1073741824") {
			t.Errorf("the script from the %s gave %+v", from, r)
		}
	}
}

func TestAFlagOverridesAScript(t *testing.T) {
	r := runCommand(t.Context(), brokenPromise+"promise no-zero-size\nstep-timeout 1ns\n"+twoBlocks,
		"replay", "--lib", "libc.so.6", "-", "--align=8", "--step-timeout", "1m")
	if r.status != exitClean || r.stderr != "taken from the script: --no-zero-size\n" {
		t.Errorf("%+v", r)
	}
	r = runCommand(t.Context(), "allocheck 1\npromise zeroed\nstep-timeout 1m\n"+twoBlocks, "replay", "treap", "-")
	if r.status != exitClean || !strings.Contains(r.stderr, "promises are for --lib") || !strings.Contains(r.stderr, "--step-timeout=1m0s") {
		t.Errorf("%+v", r)
	}
}

func TestAScriptSetsNothingButPromises(t *testing.T) {
	for line, want := range map[string]string{
		"promise lib other": "no such promise",
		"promise prefix x_": "no such promise",
		"promise html out":  "no such promise",
		"promise align":     "needs a value",
		"promise fit snug":  "none of none, any",
		"lib other":         "unknown step",
	} {
		if r := runCommand(t.Context(), "allocheck 1\n"+line, "replay", "--lib", "libc.so.6", "-"); r.status != exitError || !strings.Contains(r.stderr, want) {
			t.Errorf("%s: want %q, got %+v", line, want, r)
		}
	}
}

func TestEveryPromiseGoesThroughAScript(t *testing.T) {
	var given, taken libraryFlags
	given.add(new(cobra.Command))
	taken.add(new(cobra.Command))
	given.promises.VisitAll(func(flag *pflag.Flag) {
		changes := func(value string) bool {
			return given.promises.Set(flag.Name, value) == nil && flag.Value.String() != flag.DefValue
		}
		if !slices.ContainsFunc([]string{"true", "false", "4096", "best", "newest"}, changes) {
			t.Errorf("no value changes --%s", flag.Name)
		}
	})
	s, err := script.Parse("", strings.NewReader(script.Script{Settings: script.Settings{Promises: given.givenPromises()}}.String()))
	if err == nil {
		_, err = taken.takePromises(s.Settings.Promises)
	}
	if err != nil || given.options != taken.options || taken.bounded || taken.usableSize || !taken.concurrent {
		t.Errorf("gave %+v, and took %+v: %v", given, taken, err)
	}
}

func TestAScriptKeepsTheTimeoutThatItNeeds(t *testing.T) {
	for _, c := range []struct {
		rule        machine.Rule
		given, want time.Duration
	}{
		{machine.RuleHang, time.Second, time.Second},
		{machine.RuleHang, 5 * time.Second, 0},
		{machine.RuleCrash, time.Second, 0},
		{machine.RuleCrash, time.Minute, time.Minute},
	} {
		f := &search.Failure{Violation: machine.Violation{Rule: c.rule}}
		if new(subject).addSettings(f, &search.Config{StepTimeout: c.given}); f.Script.Settings.StepTimeout != c.want {
			t.Errorf("%+v: got %v", c, f.Script.Settings.StepTimeout)
		}
	}
}

func TestABuiltInTargetsFailureHasACommand(t *testing.T) {
	r := runCommand(t.Context(), "", "run", "defect/base-not-aligned", "--seed", "1", "--max-ops", "2000", "--shrink-budget", "0", "--ignore", "fit")
	if want := "save the script as alignment.ops:\n\n    allocheck replay defect/base-not-aligned --ignore=fit alignment.ops\n"; !strings.HasSuffix(r.stdout, want) {
		t.Errorf("%+v", r)
	}
}

func TestAShellReadsACommandAsItsWords(t *testing.T) {
	words := []string{"a b", "", "~", "'", `"\`, "$(x)", "`x`", "a\nb", "#", "*", "!", "é"}
	if got := shellWords(t, report.ShellCommand(words...)); !slices.Equal(got, words) {
		t.Errorf("got %q", got)
	}
}

func TestACorpusKeepsPromises(t *testing.T) {
	const plain, promised = "allocheck 1\n" + twoBlocks, "allocheck 1\npromise zeroed\n" + twoBlocks
	inCorpusFolder(t, map[string]string{"found/a.ops": plain, "found/b.ops": promised})
	for _, line := range []string{"corpus import --into kept found", "corpus dedupe kept"} {
		if r := runCommand(t.Context(), "", strings.Fields(line)...); r.status != exitClean {
			t.Fatalf("%s: %+v", line, r)
		}
	}
	if readText(t, "kept/a.ops") != plain || readText(t, "kept/b.ops") != promised {
		t.Error("a script has changed")
	}
}
