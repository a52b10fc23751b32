package corpusdir

import (
	"context"
	"math/bits"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
)

// A feature is something that a run can reach. Its kind says what a, b and c hold.
type feature struct {
	kind    uint8
	a, b, c uint32
}

const (
	featureCode    = iota // a function, a block of it, and how often that ran
	featurePair           // two steps in a row, each with its outcome
	featureSize           // a step with its outcome, and the magnitude of its first argument
	featureCounter        // a counter, and its magnitude
)

// bucket groups counts as fuzzers do, by their order of magnitude.
func bucket(n uint64) uint32 { return uint32(bits.Len64(n)) }

// An observer is the source of a script's steps, and notes what became of them.
type observer struct {
	steps    []script.Step
	next     int
	before   uint32 // the op and outcome of the last step that was made
	work     uint64
	features map[feature]bool
}

func (o *observer) Next(c *machine.Cursor, step *script.Step) bool {
	if o.work = c.Env.Work(); o.next > 0 && c.Last != machine.Skipped {
		last := o.steps[o.next-1]
		event := uint32(last.Op)<<8 | uint32(c.Last)
		o.features[feature{kind: featurePair, a: o.before, b: event}] = true
		o.features[feature{kind: featureSize, a: event, b: (bucket(last.Args[0]) + 3) / 4}] = true
		o.before = event
	}
	if o.next == len(o.steps) {
		return false
	}
	o.next++
	*step = o.steps[o.next-1]
	return true
}

func measure(ctx context.Context, runner *run.Runner, f File) (*candidate, error) {
	o := &observer{steps: f.Script.Steps, features: map[feature]bool{}}
	clearCoverage()
	r, err := runner.Play(ctx, f.Script.Params, o, run.Options{})
	if err == nil {
		err = context.Cause(ctx)
	}
	if err == nil {
		err = readCoverage(o.features)
	}
	if err != nil {
		return nil, err
	}
	for counter, n := range r.Tally.Counters {
		o.features[feature{kind: featureCounter, a: uint32(counter), b: bucket(uint64(n))}] = true
	}
	const workPerByte = 1024
	c := &candidate{File: f, cost: len(f.Script.String()) + int(o.work/workPerByte), failed: r.Violation != nil}
	for feature := range o.features {
		c.features = append(c.features, feature)
	}
	return c, nil
}
