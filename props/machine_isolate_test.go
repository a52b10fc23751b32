//go:build unix

package props_test

import (
	"os"
	"testing"

	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/props"
)

// The parent never opens an instance, so all that it prints comes from the script.
func TestIsolateShrinksACommandThatEndsTheProcess(t *testing.T) {
	if victimRole() == "" {
		wantInOutput(t, runVictim(t, false, t.TempDir(), "any"),
			`crash: the process exited with status 3, in "command x 0 1 5"`, `command\("x", 0, 1, 5\)`, `arg\.Min\(\)`)
		return
	}
	props.Check(t, wrongWhen(func(_ uint64, args []uint64) bool {
		if args[1] > 0 {
			os.Exit(3)
		}
		return false
	}, props.Key(), props.Key(), props.Between(5, 6), props.Between(7, 8)),
		props.Isolate(), props.Seed(1), props.MaxOps(1000), props.StepTimeout(racebuild.Patience), props.ShrinkBudget(racebuild.Patience))
}
