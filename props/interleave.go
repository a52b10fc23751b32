package props

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/interleave/twin"
	"github.com/allocheck/allocheck/internal/isolate"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/search"
)

// Interleave makes [Check] look for races with a controlled scheduler, which decides which goroutine runs
// next inside the target. It needs no second core, and a failure replays the same way every time. With
// [Exhaustive] it runs every schedule of every script, up to some [Preemptions].
//
// The go command builds the test again, with hooks in its package and the modules that it imports, and
// changes none of their files. That twin runs this test up to this call, as under [Isolate], so the code
// before the call must do the same each time. A quarter of the budget
// goes to an ordinary search. If the target cannot be controlled, all of it does, and the pass says why.
func Interleave() Option {
	return option(func(s *handle.Settings) { s.Interleaved = true })
}

// Preemptions sets how often, in a schedule of an [Exhaustive] check with [Interleave], a goroutine that could
// go on may be stopped. It is 2 by default. Each one more multiplies the schedules by 10 to 100.
func Preemptions(n int) Option {
	return positive("Preemptions", n, func(s *handle.Settings) { s.Preemptions = n })
}

const twinChild = "twin"

// twins has the one twin of this program, or why there is none.
var twins struct {
	once sync.Once
	twin twin.Twin
	err  error
}

// interleaving builds the twin if that has not been tried, and returns what runs a Check in it.
func interleaving(t *testing.T, check string, target machine.Target, c search.Config) *search.Interleave {
	twins.once.Do(func() {
		var p twin.Program
		if p, twins.err = twin.Self(sourceDir()); twins.err == nil {
			twins.twin, twins.err = twin.Build(context.Background(), p)
		}
	})
	if twins.err != nil {
		return &search.Interleave{Spawn: func() (search.Executor, error) { return nil, twins.err }}
	}
	command := testCommand(t, check)
	command.Kind, command.Path, command.Env = twinChild, twins.twin.Path, append(command.Env, twin.Env...)
	command.Graceful, command.Args = false, slices.DeleteFunc(command.Args, func(arg string) bool { return strings.HasPrefix(arg, "-test.gocoverdir=") }) // it has no counters
	return &search.Interleave{Spawn: command.Spawner(t.Context(), target, c), Instrumented: twins.twin.Instrumented, Native: twins.twin.Native}
}

// sourceDir returns the folder of the running test's source. A nightly run starts the test elsewhere.
func sourceDir() string {
	dir := isolate.StartDir
	var stack [64]uintptr
	for frames, more := runtime.CallersFrames(stack[:runtime.Callers(0, stack[:])]), true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); strings.HasSuffix(frame.File, "_test.go") && filepath.IsAbs(frame.File) {
			if _, err := os.Stat(frame.File); err == nil {
				dir = filepath.Dir(frame.File)
			}
		}
	}
	return dir
}
