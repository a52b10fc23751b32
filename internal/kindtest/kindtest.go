// Package kindtest is for the tests of the kinds whose calls may wait.
package kindtest

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
	"github.com/allocheck/allocheck/props"
)

// Parse reads the lines of a script after its first, separated by "; ".
func Parse(t *testing.T, steps string) script.Script {
	t.Helper()
	s, err := script.Parse("script", strings.NewReader("allocheck 1\n"+strings.ReplaceAll(steps, "; ", "\n")))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// Play runs steps, separated by "; ", on the virtual or the real clock, and returns their failure or nil.
// A timeout of 0 is the default.
func Play(t *testing.T, target props.Target, virtual bool, timeout time.Duration, steps string) *search.Failure {
	t.Helper()
	s := Parse(t, steps)
	c := search.Config{StepTimeout: timeout}
	if virtual {
		c.Bubble = func(f func()) { synctest.Test(t, func(*testing.T) { f() }) }
	}
	runner, err := search.NewInProcess(handle.Target(target).Unwrap(), c.Run())
	if err != nil {
		t.Fatal(err)
	}
	r, err := runner.Execute(t.Context(), search.Job{Script: s, Explain: true})
	if err != nil {
		t.Fatal(err)
	}
	if r.Violation == nil {
		return nil
	}
	return &search.Failure{Violation: *r.Violation, Script: r.Script, Picture: r.Picture}
}

// OnBothClocks runs a test on the real clock and on the virtual one.
func OnBothClocks(t *testing.T, test func(t *testing.T, virtual bool)) {
	t.Run("real", func(t *testing.T) { test(t, false) })
	t.Run("virtual", func(t *testing.T) { test(t, true) })
}

// MustPass checks a correct target on both clocks, by a short search and with some steps, such as races.
func MustPass(t *testing.T, target props.Target, steps string) {
	t.Helper()
	props.Check(t, target, props.Seed(1), props.MaxOps(1500))
	if r, err := props.Run(t.Context(), target, props.Seed(2), props.MaxOps(1000)); err != nil || r.Failure != nil {
		t.Fatal(r, err)
	}
	OnBothClocks(t, func(t *testing.T, virtual bool) {
		if f := Play(t, target, virtual, 0, steps); f != nil {
			t.Fatal(f)
		}
	})
}

// MustBeRejected checks that the description of each target is an error, which holds its key.
func MustBeRejected(t *testing.T, targets map[string]props.Target) {
	t.Helper()
	for want, target := range targets {
		if r, err := props.Run(t.Context(), target, props.MaxOps(100)); err == nil || !strings.Contains(err.Error(), want) || r.Failure != nil {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}
