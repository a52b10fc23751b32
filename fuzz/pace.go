package fuzz

import (
	"context"
	"testing"
	"time"

	"github.com/allocheck/allocheck/internal/bridge"
	"github.com/allocheck/allocheck/internal/run"
)

// A pace is the time that an input gets.
type pace struct {
	drawing time.Duration // as in loops.Pace
	run.TimeLimits
}

var (
	// A fuzzer reports a hang after ten seconds, and plays an input many times over.
	fuzzing = pace{drawing: 2 * time.Second, TimeLimits: run.TimeLimits{Run: 4 * time.Second, Teardown: time.Second}}
	// An input that a fuzzer has stored must fail again, on a slower computer too. But a few bytes can
	// ask for so many blocks that a slow Free would take hours.
	replaying = pace{TimeLimits: run.TimeLimits{Run: 20 * time.Second, Teardown: 5 * time.Second}}
	// The built-in seeds are many, and every `go test` plays them.
	seeding = pace{drawing: time.Second / 4, TimeLimits: run.TimeLimits{Run: time.Second, Teardown: 200 * time.Millisecond}}
	// A saved script has been run to its end before.
	whole = pace{}
)

// seedingTime is for all the built-in seeds together. On a slow target the last are left out.
const seedingTime = 3 * time.Second

func paceOfProcess() pace {
	if !testing.Testing() || testFlag("fuzzworker") == "true" {
		return fuzzing
	}
	return replaying
}

// play runs an input. Until the target's speed is known, a run may be cut short for fear of its
// teardown, and is then played again.
func (p pace) play(ctx context.Context, checker *bridge.Checker, data []byte, mode run.Options) (run.Result, error) {
	mode.Within = p.TimeLimits
	for start := time.Now(); ; {
		r, err := checker.PlayInput(ctx, data, p.drawing, mode)
		if r.Violation != nil || err != nil || !r.Misjudged || p.drawing > 0 && time.Since(start) > p.drawing {
			return r, err
		}
	}
}
