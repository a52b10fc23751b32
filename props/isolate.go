package props

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/isolate"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/report"
)

// Isolate makes [Check] run the target in a child process. Whatever kills or wedges that process
// is then a failure with a shrunk script: a fault in C, a fatal error, a stack overflow, os.Exit,
// a spin, or taking more than about 1 GiB of memory (ALLOCHECK_MEMORY, such as 8GiB, sets that cap).
//
// The child is the test binary, which runs this test again up to this call, once for each crash.
// So the code before the call must do the same each time. What the target prints or changes stays
// in the child. Isolate needs Linux, macOS or another Unix.
func Isolate() Option {
	return option(func(s *handle.Settings) { s.Isolate = true })
}

const testChild = "test"

// nextCheck names a call of Check that has children, in a way that they come to as well. For any other it returns "".
func nextCheck(t *testing.T, s *handle.Settings) string {
	if !s.Isolate && !s.Interleaved {
		return ""
	}
	return fmt.Sprintf("%q %d", t.Name(), stateOf(t).isolated.Add(1))
}

// wantedCheck returns the call of Check that this process was started for, if it is a child or a twin.
func wantedCheck() (string, bool) {
	if wanted, ok := isolate.Asked(twinChild); ok {
		return wanted, true
	}
	return isolate.Asked(testChild)
}

// serveParent reports whether this process is a child. If it was started for this very call of
// Check, it runs its parent's jobs and ends the test.
func serveParent(t *testing.T, check string, target machine.Target, s *handle.Settings) bool {
	wanted, ok := wantedCheck()
	if ok && check == wanted {
		isolate.Serve(target, s.Run())
		t.SkipNow()
	}
	return ok
}

func testCommand(t *testing.T, check string) isolate.Command {
	scratch := t.TempDir() // a child that is killed cannot clean up after itself
	return isolate.Command{
		Kind: testChild, Argument: check,
		Args:     childArgs(t.Name(), os.Args[1:]),
		Env:      []string{"TMPDIR=" + scratch, "GOTMPDIR=" + scratch},
		Graceful: testing.CoverMode() != "", // it writes its counters when its tests are over
	}
}

// childArgs returns the arguments that run just the named test. Of the parent's, it keeps those
// that the program has defined for itself, and the few of package testing that do no harm.
func childArgs(test string, parent []string) []string {
	args := []string{"-test.run=" + report.TestPattern(test), "-test.v"} // -v shows why a child skipped the test
	for i := 0; i < len(parent); i++ {
		name, _, joined := strings.Cut(strings.TrimLeft(parent[i], "-"), "=")
		f := flag.Lookup(name)
		if f == nil || !strings.HasPrefix(parent[i], "-") {
			return append(args, parent[i:]...)
		}
		first := i
		if b, ok := f.Value.(interface{ IsBoolFlag() bool }); !joined && (!ok || !b.IsBoolFlag()) {
			i = min(i+1, len(parent)-1)
		}
		if !strings.HasPrefix(name, "test.") || name == "test.short" || name == "test.gocoverdir" {
			args = append(args, parent[first:i+1]...)
		}
	}
	return args
}
