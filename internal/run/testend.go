package run

import (
	"bytes"
	"errors"
	"runtime/debug"
	"strings"

	"github.com/allocheck/allocheck/internal/machine"
)

// A target is mostly written inside a test, so its code may call t.Skip or t.Fatal. Both end the
// goroutine, which here is the runner's and not the test's.

// The errors of a run in which the target's code has called t.Skip, or has failed the test in a way that
// leaves no step to blame.
var (
	ErrSkipped    = errors.New("the target skipped the test")
	ErrTestFailed = errors.New("the target failed the test; to get a script, let it return an error or panic")
)

// misplacedEnd returns the end of a test that a panic stands for. While a fuzz function runs an input,
// f.Skip and f.Fatal panic.
func misplacedEnd(message string) machine.TestEnd {
	switch {
	case !strings.HasPrefix(message, "testing: f.") || !strings.Contains(message, "inside the fuzz target"):
		return machine.TestGoesOn
	case strings.HasPrefix(message, "testing: f.Skip"):
		return machine.TestSkipped
	}
	return machine.TestFailed
}

// goroutineEnded is for a deferred function that runtime.Goexit is running. It goes by the stack, since
// the target may use any *testing.T, also one in a child process.
func goroutineEnded() *machine.Violation {
	v := machine.RulePanic.Broke(machine.GoexitMessage)
	switch stack := debug.Stack(); {
	case bytes.Contains(stack, []byte("\ntesting.(*common).SkipNow(")):
		v.EndedTest = machine.TestSkipped
	case bytes.Contains(stack, []byte("\ntesting.(*common).FailNow(")):
		v.EndedTest = machine.TestFailed
	}
	return v
}

// endedTest returns an error if the last run ended its test for a reason that is no finding.
func (c *Caller) endedTest() error {
	switch v := c.violation; {
	case v == nil:
	case v.EndedTest == machine.TestSkipped:
		return ErrSkipped
	case v.EndedTest == machine.TestFailed && c.cursor.Machine == nil && !c.opened:
		return ErrTestFailed
	}
	return nil
}
