package examples_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allocheck/allocheck/props"
)

// impatient is for a waiter that never wakes, which props.Run must sit out on the real clock.
var impatient = props.StepTimeout(500 * time.Millisecond)

// wrongBytes are the rules that a damaged stream may break. Which comes first depends on what is written next.
var wrongBytes = []props.Rule{props.RuleContent, props.RuleLost, props.RulePhantom}

// mustBreak is mustFind with little time to shrink, and so no limit on the steps. The search for a shorter
// script would take seconds for each bug, and longer where a call waits. Any of wrongBytes stands for all.
func mustBreak(t *testing.T, target props.Target, rule props.Rule, opts ...props.Option) {
	t.Helper()
	report, err := props.Run(t.Context(), target, append(opts, props.Seed(1), props.MaxOps(100_000), impatient, props.ShrinkBudget(time.Second/2))...)
	if err != nil {
		t.Fatal(err)
	}
	if f := report.Failure; f == nil || f.Rule != rule && (!slices.Contains(wrongBytes, rule) || !slices.Contains(wrongBytes, f.Rule)) {
		t.Fatalf("want the rule %s broken, got:\n%v", rule, report)
	}
	t.Log("\n", report.Failure)
}

// edited describes a buffer with some of its fields changed.
func edited(p props.BufferPromises, open func(int) (props.Buffer, error), edit func(*props.Buffer)) props.Target {
	return props.ForBuffer(p, func(capacity int) (props.Buffer, error) {
		b, err := open(capacity)
		edit(&b)
		return b, err
	})
}

// confirm checks that direct calls, with no harness, give the wrong answer that a bug is known by.
func confirm[T comparable](t *testing.T, got, wrong T) {
	t.Helper()
	if got != wrong {
		t.Errorf("the bug seems to be gone: got %#v, where it gave %#v", got, wrong)
	}
}

// start makes a call that may wait, under synctest. Its result reports whether the call has returned.
func start(call func()) (returned func() bool) {
	done := make(chan struct{}, 1)
	go func() { call(); done <- struct{}{} }()
	synctest.Wait()
	return func() bool { synctest.Wait(); return len(done) > 0 }
}

// mustPanic runs the Code of a failure as a program, beside the source of an open that imports one package.
func mustPanic(t *testing.T, f *props.Failure, path, open string) {
	t.Helper()
	imports := fmt.Sprintf("import %q\n", path)
	if listed := regexp.MustCompile(`// It imports (.*)\.`).FindStringSubmatch(f.Code); listed != nil {
		for path := range strings.SplitSeq(listed[1], ", ") {
			imports += fmt.Sprintf("import %q\n", path)
		}
	}
	file := filepath.Join(t.TempDir(), "main.go")
	if err := os.WriteFile(file, fmt.Appendf(nil, "package main\n%s%s\nfunc main() {\n%s\n}\n", imports, open, f.Code), 0o600); err != nil {
		t.Fatal(err)
	}
	out, _ := exec.CommandContext(t.Context(), "go", "run", file).CombinedOutput() // a panic is an error too
	if want := fmt.Sprintf("panic: %s: %s", f.Rule, f.Message); !strings.Contains(string(out), want) {
		t.Errorf("want %s from:\n%s\ngot:\n%s", want, f.Code, out)
	}
}
