//go:build unix

package props_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/props"
	"github.com/allocheck/allocheck/props/gpuprop"
)

func exitIf(wrong bool) {
	if wrong {
		os.Exit(3)
	}
}

// A crash leaves no picture, so the code is written from the script alone.
func TestIsolateShrinksACrashOfEachKind(t *testing.T) {
	kinds := map[string]struct {
		target     props.Target
		step, code string
	}{
		"buffer": {props.ForBuffer(props.BufferPromises{Unbounded: true}, func(int) (props.Buffer, error) {
			b := new(bytes.Buffer)
			return props.Buffer{Read: b.Read, Write: func(p []byte) (int, error) { exitIf(len(p) > 2); return b.Write(p) }}, nil
		}), "a = write 3", `buffer\.Write\(\[\]byte\("abc"\)\)`},
		"semaphore": {props.ForSemaphore(props.SemaphorePromises{}, func(int64) (props.Semaphore, error) {
			return props.Semaphore{TryAcquire: func(int64) bool { exitIf(true); return false }, Release: func(int64) {}}, nil
		}), "a = try-acquire 1", `sem\.TryAcquire\(1\)`},
		"pool": {gpuprop.ForPool(func(gpu.Device) (gpuprop.Pool, error) {
			return gpuprop.Pool{
				Alloc: func(int, gpu.Stream) (gpu.Ptr, error) { exitIf(true); return 0, nil },
				Free:  func(gpu.Ptr, gpu.Stream) error { return nil },
			}, nil
		}), "a = alloc 1", `alloc\(1, s0`},
	}
	if role := victimRole(); role != "" {
		props.Check(t, kinds[role].target, props.Isolate(), props.Seed(1), props.MaxOps(1000), props.StepTimeout(racebuild.Patience), props.ShrinkBudget(racebuild.Patience))
		return
	}
	for role, kind := range kinds {
		wantInOutput(t, runVictim(t, false, t.TempDir(), role), `exited with status 3, in "`+kind.step+`"`, kind.code)
	}
}
