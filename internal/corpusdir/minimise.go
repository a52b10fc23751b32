package corpusdir

import (
	"context"
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/internal/run"
)

// Minimised is what minimising would do to one target's scripts.
type Minimised struct {
	Target            string
	Kept, Redundant   []File
	Failing           []string // paths; these are kept
	Features, Covered int      // of all the scripts, and of those kept
}

// Minimise runs each of a corpus's scripts on its target, and picks a few cheap ones that together reach
// every feature that the corpus reaches. If maxCost is not 0, it stops picking at that cost for each target.
// A script's cost is its bytes, and more if it is slow. Scripts that are no known target's are left out of
// the answer.
func Minimise(ctx context.Context, root string, files []File, targets Targets, maxCost int) ([]Minimised, error) {
	groups, names := map[string][]File{}, []string{}
	for _, f := range files {
		if name, _ := targets.targetOf(root, f.Path); name != "" {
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
		m := cover(candidates, maxCost)
		m.Target = name
		all = append(all, m)
	}
	return all, nil
}

type candidate struct {
	File
	features []feature
	cost     int
	failed   bool
}

// cover is the greedy answer to set cover: next comes whatever adds most for its cost.
func cover(candidates []*candidate, maxCost int) Minimised {
	var m Minimised
	covered, totalCost := map[feature]bool{}, 0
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
		if c.failed || c.pinned() || c.Script.Interleaved() { // what a schedule reaches is not measured here
			keep(c)
		} else {
			open = append(open, c)
		}
	}
	for {
		best := -1
		for i, c := range open {
			c.features = slices.DeleteFunc(c.features, func(f feature) bool { return covered[f] })
			if len(c.features) > 0 && (maxCost == 0 || totalCost+c.cost <= maxCost) && (best < 0 || c.score() > open[best].score()) {
				best = i
			}
		}
		if best < 0 {
			break
		}
		totalCost += open[best].cost
		keep(open[best])
		open = slices.Delete(open, best, best+1)
	}
	for _, c := range open {
		m.Redundant = append(m.Redundant, c.File)
	}
	m.Features, m.Covered = len(all), len(covered)
	return m
}

// score is the features that a script would add, for its cost. The 512 stands for the overhead of a file and
// of opening an instance. Without it the corpus would be a great many tiny scripts.
func (c *candidate) score() float64 { return float64(len(c.features)) / float64(c.cost+512) }
