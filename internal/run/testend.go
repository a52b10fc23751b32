package run

import (
	"bytes"
	"errors"
	"runtime/debug"

	"github.com/allocheck/allocheck/internal/machine"
)

// A target is mostly written inside a test, so its code may call t.Skip or t.Fatal. Both end the
// goroutine, which here is the runner's and not the test's.

// ErrSkipped is the error of a run in which the target's code has called t.Skip.
var ErrSkipped = errors.New("the target skipped the test")

// goroutineEnded is for a deferred function that runtime.Goexit is running. It goes by the stack, since
// the target may use any *testing.T, also one in a child process.
func goroutineEnded() *machine.Violation {
	v := machine.RulePanic.Broke("the target ended its goroutine, as runtime.Goexit and t.Fatal do")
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
	case v.EndedTest == machine.TestFailed && c.cursor.Machine == nil:
		return errors.New("open failed the test")
	}
	return nil
}
