package props

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
	"github.com/allocheck/allocheck/internal/trace"
)

const (
	// A trace of up to shortTrace events is replayed as a script. A longer one is streamed, since a
	// script and its log take over 100 bytes a step.
	shortTrace = 1 << 16
	// longestExcerpt is the most steps of a streamed trace that are handed to the shrinker.
	longestExcerpt = 1 << 20
)

// A traceRun plays the events of one device on a target.
type traceRun struct {
	target               machine.Target
	config               search.Config
	unit                 string // what the trace's lines are called
	device               *trace.Device
	noRealloc, noAligned bool
	limit                int64 // of steps
	longestExcerpt       int64
}

// A traceSteps is the machine.Source of a traceRun.
type traceSteps struct {
	steps *trace.Steps
	left  int64
}

func (s *traceSteps) Next(_ *machine.Cursor, step *script.Step) (ok bool) {
	if s.left > 0 {
		*step, ok = s.steps.Next()
	}
	if ok {
		s.left--
	}
	return ok
}

// first returns the source of the first n steps.
func (t *traceRun) first(n int64) *traceSteps {
	steps := t.device.Steps()
	steps.NoRealloc, steps.NoAligned = t.noRealloc, t.noAligned
	return &traceSteps{steps: steps, left: min(n, t.limit)}
}

// play returns the report of the run, whose failure is shrunk.
func (t *traceRun) play(ctx context.Context) (r search.Report, err error) {
	isolated := t.config.Spawn != nil
	if isolated || min(int64(t.device.Len), t.limit) <= shortTrace { // a child process takes only scripts
		r, err = search.Replay(ctx, t.target, t.config, t.excerpt(0, t.limit, false), true)
	} else {
		r, err = t.stream(ctx)
	}
	// A child that has died leaves no count of the steps that did nothing.
	if r.Failure != nil && !isolated && r.Tally.Ops > 0 {
		r.Failure.Advice = strings.TrimSpace(t.whereItFailed(r.Tally.Ops+r.Tally.Skipped) + " " + r.Failure.Advice)
	}
	return r, err
}

// whereItFailed takes the number of steps up to the failure, with those of the teardown.
func (t *traceRun) whereItFailed(steps int64) string {
	source, step := t.first(steps), script.Step{}
	for source.Next(nil, &step) {
		steps--
	}
	if steps > 0 {
		return fmt.Sprintf("The trace of %s failed after its last event.", t.device.Name)
	}
	return fmt.Sprintf("The trace of %s failed at %s %d.", t.device.Name, t.unit, source.steps.Line())
}

func (t *traceRun) stream(ctx context.Context) (search.Report, error) {
	runner, err := run.NewRunner(t.target, t.config.Run())
	if err != nil {
		return search.Report{}, err
	}
	source := t.first(t.limit)
	found, err := runner.Play(ctx, script.Params{}, source, run.Options{LastStepOnly: true, Stacks: true})
	r := search.Report{Tally: found.Tally, Interrupted: ctx.Err() != nil}
	if err == nil && found.Violation != nil {
		r.Failure, err = t.reduce(ctx, found, t.limit-source.left)
	}
	return r, err
}

// reduce turns what was found after so many steps into a failure. One try of a long script would use up
// the shrinker's budget, so it looks first for a stretch before the failure that fails by itself.
func (t *traceRun) reduce(ctx context.Context, found run.Result, end int64) (*search.Failure, error) {
	const shortest, growth = 256, 32
	for length := int64(shortest); length < min(end, t.longestExcerpt) && t.config.ShrinkBudget >= 0; length *= growth {
		for _, withLive := range []bool{false, true} {
			if ctx.Err() != nil || withLive && int64(t.device.Blocks) > t.longestExcerpt {
				break
			}
			r, err := search.Replay(ctx, t.target, t.config, t.excerpt(end-length, end, withLive).Renumbered(), true)
			if r.Failure != nil {
				r.Failure.ShrunkFrom = int(found.Tally.Ops)
				return r.Failure, err
			}
			if err != nil {
				return t.unshrunk(&found, end), err
			}
		}
	}
	if end > t.longestExcerpt {
		return t.unshrunk(&found, end), nil
	}
	found.Script.Steps = t.excerpt(0, end, false).Steps
	found.Given = len(found.Script.Steps)
	return search.Reduce(ctx, t.target, t.config, search.Finding{Result: found})
}

// unshrunk returns a failure that only the trace itself shows.
func (t *traceRun) unshrunk(found *run.Result, end int64) *search.Failure {
	const kept = 20
	f := &search.Failure{Violation: *found.Violation, Script: t.excerpt(max(end-kept, 0), end, false).Renumbered()}
	// Steps on blocks from before these would keep the script from being read again.
	f.Script.Steps = slices.DeleteFunc(f.Script.Steps, func(step script.Step) bool { return step.Name == 0 })
	f.Script.Params = found.Script.Params
	f.Advice = strings.TrimSpace("The script has only some of the last steps: play the trace to see the failure again. " + f.Advice)
	f.Shown = "" // it may speak of blocks from before these steps
	return f.WithCode(t.target)
}

// excerpt returns the steps from one index up to another. withLive puts before them an alloc of each
// block that is live at the first.
func (t *traceRun) excerpt(from, to int64, withLive bool) script.Script {
	var step script.Step
	source, live := t.first(to), map[script.Name]script.Step{}
	for i := int64(0); i < from && source.Next(nil, &step); i++ {
		switch {
		case !withLive:
		case step.Op == blockdef.Free:
			delete(live, step.Name)
		case step.Op == blockdef.Realloc:
			step.Op = blockdef.Alloc
			fallthrough
		default:
			live[step.Name] = step
		}
	}
	steps := slices.SortedFunc(maps.Values(live), func(a, b script.Step) int { return cmp.Compare(a.Name, b.Name) })
	steps = slices.Grow(steps, int(min(source.left, int64(t.device.Len))))
	for source.Next(nil, &step) {
		steps = append(steps, step)
	}
	return script.Script{Steps: steps}
}
