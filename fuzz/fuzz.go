// Package fuzz runs a target under coverage-guided fuzzers: `go test -fuzz` with Native, and go-fuzz
// and libFuzzer with Bytes.
//
// All read their inputs in one encoding, which later releases will go on reading. Every byte string
// is a script, and every script can be encoded. Changing one byte changes a step or two, and a few
// bytes can say "ask for exactly the largest hole" or "do that a thousand times". Others select whole
// runs of the default engine, which aim at the thresholds that it has learnt of the target.
//
// The fuzzer chooses the inputs and how long to go on, so the options Seed, Budget and Parallel
// have no effect. MaxOps limits the steps of one input. Isolate, Interleave, Exhaustive and Trace are errors.
// Fuzzers give up on an input after ten seconds, so here StepTimeout is 3 seconds by default, and
// ShrinkBudget 2. On a slow target an input makes fewer steps, so that there is time to free its blocks.
package fuzz

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/allocheck/allocheck/internal/bridge"
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/search"
	"github.com/allocheck/allocheck/props"
)

// Bytes runs one input, and follows go-fuzz's convention: it returns 1 if the input made a step and
// 0 if not, and panics on a failure. The panic's first line names only the rule, since go-fuzz
// groups crashes by it, and the rest is the account of the shrunk script. That is saved under
// testdata/allocheck/NAME, where NAME is the function Fuzz... that called Bytes.
func Bytes(target props.Target, data []byte, opts ...props.Option) int {
	restoreProcessors()
	checker, err := newChecker(target, opts, nil)
	if err != nil {
		panic(fmt.Errorf("allocheck: %w", err))
	}
	ctx := context.Background()
	r, err := paceOfProcess().play(ctx, checker, data, run.Options{})
	switch {
	case r.Violation != nil:
		verdict := checker.ShrinkAndSave(ctx, r, bridge.CallingTest("Fuzz"), "fuzzing")
		panic(fmt.Sprintf("allocheck: %s\n\n%s", verdict.Rule, verdict.Account))
	case errors.Is(err, run.ErrSkipped):
		return 0
	case err != nil:
		panic(fmt.Errorf("allocheck: %w", err))
	}
	return min(r.Given, 1)
}

func newChecker(target props.Target, opts []props.Option, bubble func(func())) (*bridge.Checker, error) {
	return bridge.NewChecker(handle.Target(target).Unwrap(), opts, search.Config{StepTimeout: 3 * time.Second, ShrinkBudget: 2 * time.Second, Bubble: bubble})
}
