package isolate

import (
	"testing"

	"github.com/allocheck/allocheck/internal/base/racebuild"
)

// Garbage from the monitor's ticks would pass for the progress of a call that hangs.
func TestReadingMemoryUsageMakesNoGarbage(t *testing.T) {
	if u := memoryUsage(); u.resident == 0 || u.mapped == 0 || u.addressSpace < u.mapped {
		t.Errorf("got %+v", u)
	}
	if n := testing.AllocsPerRun(10, func() { memoryUsage() }); n > 0 && !racebuild.Enabled {
		t.Errorf("it allocates %v times", n)
	}
}
