package search

import (
	"testing"
	"time"

	"github.com/allocheck/allocheck/internal/generate/guide"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
)

// A coverage is a machine.Source that passes on the steps of another, and keeps those that reach new code.
// It goes by the share of all statements that have been run, which is all that package testing tells.
type coverage struct {
	caller    *run.Caller
	knowledge *guide.Knowledge
	covered   float64
	// slowness multiplies every stride, since the counters of a large program take long to read.
	slowness int

	source            machine.Source
	stride, untilRead int
}

// newCoverage returns nil unless the program is a test that was built with -cover.
func newCoverage(c *run.Caller, k *guide.Knowledge) *coverage {
	if testing.CoverMode() == "" {
		return nil
	}
	const affordable = 2 * time.Microsecond
	x, quickest := &coverage{caller: c, knowledge: k}, time.Hour
	for range 3 {
		start := time.Now()
		x.covered = testing.Coverage()
		quickest = min(quickest, time.Since(start))
	}
	x.slowness = 1 + int(quickest/affordable)
	return x
}

// watch returns the source for one run.
func (x *coverage) watch(source machine.Source, stride int) machine.Source {
	x.source, x.stride = source, stride*x.slowness
	x.untilRead = min(x.untilRead, x.stride)
	return x
}

// Next reads the coverage if that is due. What a teardown has reached is put down to no steps.
func (x *coverage) Next(c *machine.Cursor, step *script.Step) bool {
	more := x.source.Next(c, step)
	if x.untilRead--; x.untilRead > 0 && (x.slowness > 1 || more && c.Made > 0) {
		return more
	}
	if now := testing.Coverage(); now > x.covered {
		x.covered = now
		x.knowledge.Keep(x.caller.Last())
	}
	x.untilRead = x.stride
	return more
}
