package blocks

import (
	"runtime/metrics"
	"time"

	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
)

// A correct target may write to all of a block: when it grants it, grants it again, takes it back, or is reset or
// closed. For 4 GiB that takes seconds, and more memory than there may be. So before its first run, a target that
// could be asked for so much is given blocks that any machine can hold, on an instance of its own.

const (
	trialSize = 2 * mostMemory
	// No processor writes trialSize bytes in this time, and a system maps them in far less.
	slowestTrialStep = time.Millisecond
	// A step may be slow only because it was delayed.
	trialAttempts = 4
)

// tryHuge reports whether the target leaves a huge block untouched.
func (t *target) tryHuge(env *machine.Env) bool {
	for range trialAttempts {
		trial := hugeTrial{env: &machine.Env{Timeout: env.Timeout, Bubble: env.Bubble, Ignored: env.Ignored}}
		// What goes wrong here is not reported, since no script would repeat it. The runs will meet it again.
		var ignored *machine.Violation
		run.Catch(&ignored, false, func() { trial.run(t) })
		if trial.machine != nil && !trial.env.Abandoned() {
			run.Catch(&ignored, false, trial.machine.Abort)
		}
		if env.Heartbeat(); trial.unfit || !trial.slow {
			return !trial.unfit
		}
	}
	return false
}

type hugeTrial struct {
	env     *machine.Env
	machine *blockMachine
	slow    bool
	unfit   bool // another attempt would change nothing
}

func (h *hugeTrial) run(t *target) {
	h.unfit = true
	m, err := t.openMachine(h.env, t.promises.MaxCapacity)
	if err != nil {
		return
	}
	if h.machine = m; m.largestHuge() < trialSize || !systemHasRoom(trialSize) {
		return
	}
	m.hugeAllowed, h.unfit = true, false
	for _, s := range trialSteps(m) {
		if !h.make(&s) {
			return
		}
	}
	h.unfit = !m.hadHuge // a refusal says nothing of what a grant would touch
}

func trialSteps(m *blockMachine) []script.Step {
	step := func(op script.Op, name script.Name, size uint64) script.Step {
		return script.Step{Op: op, Name: name, Args: [script.MaxArgs]uint64{size}}
	}
	steps := []script.Step{
		step(blockdef.Alloc, 1, 1), step(blockdef.ReallocHuge, 1, trialSize), step(blockdef.Free, 1, 0), step(blockdef.Reset, 0, 0),
		step(blockdef.AllocHuge, 2, trialSize), step(commondef.Validate, 0, 0), step(blockdef.Free, 2, 0), step(blockdef.Reset, 0, 0),
		step(blockdef.AllocHuge, 3, trialSize), step(blockdef.Realloc, 3, 1), step(blockdef.Free, 3, 0),
		step(blockdef.AllocHuge, 4, trialSize), step(blockdef.Free, 4, 0),
		step(blockdef.AllocHuge, 5, trialSize),
	}
	for _, a := range m.extra {
		steps = append(steps, script.Step{Op: commondef.Action, Label: a.Name})
	}
	return append(steps, step(blockdef.Reset, 0, 0), step(blockdef.Free, 5, 0), step(commondef.Close, 0, 0))
}

// make makes a step, and reports whether the trial goes on.
func (h *hugeTrial) make(s *script.Step) bool {
	before, start := goHeapAllocated(), time.Now()
	_, v := h.machine.Apply(s)
	h.slow = h.machine.hadHuge && time.Since(start) > slowestTrialStep
	// Go clears a block if any of its pages has been used before, and lets as much garbage pile up as is live.
	h.unfit = goHeapAllocated()-before >= trialSize
	return v == nil && !h.slow && !h.unfit
}

func goHeapAllocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
