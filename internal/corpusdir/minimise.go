package corpusdir

import (
	"context"
	"fmt"
	"math/bits"
	"slices"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
)

// Minimised is what minimising would do to one target's scripts.
type Minimised struct {
	Target            string
	Kept, Spare       []File
	Failing           []string // paths; these are kept
	Features, Covered int      // of all the scripts, and of those kept
}

// Minimise runs each of a corpus's scripts on its target, and picks a few cheap ones that reach all that the whole
// lot reach. If most is not 0, it stops picking at that cost for each target. A script's cost is
// its bytes, and more if it is slow. Scripts that are no known target's are left out of the answer.
func Minimise(ctx context.Context, root string, files []File, targets Targets, most int) ([]Minimised, error) {
	groups, names := map[string][]File{}, []string{}
	for _, f := range files {
		if name, _ := targets.owner(root, f.Path); name != "" {
			groups[name], names = append(groups[name], f), append(names, name)
		}
	}
	slices.Sort(names)
	var all []Minimised
	for _, name := range slices.Compact(names) {
		runner, err := run.NewRunner(targets.ByName[name], run.Config{})
		if err != nil {
			return nil, err
		}
		candidates := make([]*candidate, len(groups[name]))
		for i, f := range groups[name] {
			if candidates[i], err = measure(ctx, runner, f); err != nil {
				return nil, fmt.Errorf("%s: %w", f.Path, err)
			}
		}
		m := cover(candidates, most)
		m.Target = name
		all = append(all, m)
	}
	return all, nil
}

// A feature is something that a run can reach: some code some number of times, a step with an
// outcome after another, or a mark of the target's at some height.
type feature struct {
	kind    uint8
	a, b, c uint32
}

const (
	featureCode = iota
	featurePair
	featureSize
	featureMark
)

// bucket lumps counts as fuzzers do, by their order of magnitude.
func bucket(n uint64) uint32 { return uint32(bits.Len64(n)) }

type candidate struct {
	File
	features []feature
	cost     int
	failed   bool
}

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
	for mark, n := range r.Tally.Counters {
		o.features[feature{kind: featureMark, a: uint32(mark), b: bucket(uint64(n))}] = true
	}
	const workPerByte = 1024
	c := &candidate{File: f, cost: len(f.Script.String()) + int(o.work/workPerByte), failed: r.Violation != nil}
	for feature := range o.features {
		c.features = append(c.features, feature)
	}
	return c, nil
}

// cover is the greedy answer to set cover: next comes whatever adds most for its cost.
func cover(candidates []*candidate, most int) Minimised {
	var m Minimised
	covered, spent := map[feature]bool{}, 0
	keep := func(c *candidate) {
		m.Kept = append(m.Kept, c.File)
		for _, f := range c.features {
			covered[f] = true
		}
	}
	var open []*candidate
	all := map[feature]bool{}
	for _, c := range candidates {
		for _, f := range c.features {
			all[f] = true
		}
		if c.failed {
			m.Failing = append(m.Failing, c.Path)
		}
		if c.failed || c.Pinned() {
			keep(c)
		} else {
			open = append(open, c)
		}
	}
	for {
		best := -1
		for i, c := range open {
			c.features = slices.DeleteFunc(c.features, func(f feature) bool { return covered[f] })
			if len(c.features) > 0 && (most == 0 || spent+c.cost <= most) && (best < 0 || c.worth() > open[best].worth()) {
				best = i
			}
		}
		if best < 0 {
			break
		}
		spent += open[best].cost
		keep(open[best])
		open = slices.Delete(open, best, best+1)
	}
	for _, c := range open {
		m.Spare = append(m.Spare, c.File)
	}
	m.Features, m.Covered = len(all), len(covered)
	return m
}

// worth counts a file and an instance as some hundreds of bytes, or the corpus would be crumbs.
func (c *candidate) worth() float64 { return float64(len(c.features)) / float64(c.cost+512) }
