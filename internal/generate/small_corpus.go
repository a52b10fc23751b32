package generate

import (
	"slices"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/script"
)

// A Corpus keeps a small script for each site in the target that goroutines have come to together. Races hide
// on the paths that few scripts take, such as that of a cancelled waiter, so those scripts are varied most.
type Corpus struct {
	index map[uint32]int // in sites
	sites []site
	run   []int // the sites of the run in hand
	runs  int
}

type site struct {
	runs, lastRun int // that have come to it
	script        script.Script
}

// Reach notes that the run in hand has come to a site.
func (c *Corpus) Reach(id uint32) {
	i, known := c.index[id]
	if !known {
		if c.index == nil {
			c.index = map[uint32]int{}
		}
		i, c.index[id], c.sites = len(c.sites), len(c.sites), append(c.sites, site{lastRun: -1})
	}
	if s := &c.sites[i]; s.lastRun != c.runs {
		s.runs, s.lastRun, c.run = s.runs+1, c.runs, append(c.run, i)
	}
}

// Add ends a run. Its script takes the place of others that are not much shorter, so that the corpus moves on.
func (c *Corpus) Add(s script.Script) {
	const short = 5
	s.Steps = slices.Clone(s.Steps)
	for _, i := range c.run {
		if old := &c.sites[i].script; old.Steps == nil || len(s.Steps) <= max(len(old.Steps), short) {
			*old = s
		}
	}
	c.run, c.runs = c.run[:0], c.runs+1
}

// pick returns the script of a site that few runs have come to, or false if there is none yet.
func (c *Corpus) pick(r *rng.Rand) (script.Script, bool) {
	const candidates = 12
	if len(c.sites) == 0 {
		return script.Script{}, false
	}
	rarest := &c.sites[r.Intn(len(c.sites))]
	for range r.Intn(candidates) {
		if other := &c.sites[r.Intn(len(c.sites))]; other.runs < rarest.runs {
			rarest = other
		}
	}
	return rarest.script, len(rarest.script.Steps) > 0
}

// planVariant plans the steps of another script, with a few dropped, added or drawn again.
func (g *Small) planVariant(parent script.Script) {
	r := &g.rand
	for i := range parent.Steps {
		g.plan = append(g.plan, slot{goroutine: parent.Steps[i].Goroutine, kept: &parent.Steps[i]})
	}
	for range 1 + r.Intn(3) {
		i := r.Intn(len(g.plan))
		switch fresh := (slot{goroutine: g.plan[i].goroutine}); r.Intn(4) {
		case 0:
			if len(g.plan) > 1 {
				g.plan = slices.Delete(g.plan, i, i+1)
			}
		case 1:
			g.plan[i] = fresh
		default:
			g.plan = slices.Insert(g.plan, i+r.Intn(2), fresh)
		}
	}
}

// keep makes a step of the parent again, under the names that this run has given.
func (g *Small) keep(kept *script.Step, named script.Name, step *script.Step) {
	switch *step = *kept; kept.Op.Role() {
	case script.Defines:
		g.renamed, step.Name = append(g.renamed, [2]script.Name{kept.Name, named + 1}), 0
	case script.Uses:
		step.Name = named // if its own is gone
		for _, pair := range g.renamed {
			if pair[0] == kept.Name {
				step.Name = pair[1]
			}
		}
	}
	if len(g.palette) < 2 && kept.Op.NumArgs() > 0 {
		g.palette = append(g.palette, kept.Args[0])
	}
}
