// Package generate makes the choices of the default engine: runs sampled from a seed, mutants of a
// script, and the steps of an exhaustive check. It runs nothing.
//
// A sampled run has a shape (shapes.go), which lays out phases (layout.go). Each phase draws moves
// (phases.go) from the run's mix of steps and numbers (mix.go).
package generate

import (
	"math"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A Run identifies one sampled run, and says how long it may be.
type Run struct {
	Seed, Index uint64
	MaxOps      int64 // if not 0, the steps that it may make, teardown included
	MaxLength   int   // if not 0, it draws at most this many moves, mostly on a small instance
	NoSlow      bool  // it makes no slow step
}

// A Swarm is the machine.Source of one sampled run at a time. Its phases push the target to the
// states that a random walk seldom finds: full, empty, a checkerboard, very many things live, and
// the same few steps over and over.
type Swarm struct {
	rand rng.Rand
	mix  mix
	plan

	left        int    // moves that the run may still draw
	maxOps      int64  // as in a Run
	maxWork     uint64 // in the units of machine.Env.AddWork
	slowSteps   bool   // it may draw slow verbs
	short       bool   // it keeps to Run.MaxLength
	beforeTours bool   // it must not take a slow target's time from them
	leakCheck   bool   // it is still to end with a check for leaks
	started     bool
	rareSteps   int // that it may still make

	phase    phase
	queued   []phase
	storage  [12]phase // for queued
	cycle    [6]machine.Move
	move     machine.Move
	lastSize uint64 // the first argument of the last step

	offersSlow bool  // the target has slow verbs, as far as this run and those before it show
	slowVisits int   // how often a slow tour makes each step, if more than once
	unvisited  []int // the verbs that a tour has still to make
}

// The work that a run may do, unless its shape allows more.
const usualWork = 1 << 20

// Begin starts a run. It returns the constructor's arguments, and whether the machine should be thorough.
func (s *Swarm) Begin(bounds *script.Bounds, run Run) (p script.Params, thorough bool) {
	*s = Swarm{rand: rng.New(run.Seed, run.Index), mix: s.mix, offersSlow: s.offersSlow, maxOps: run.MaxOps, maxWork: usualWork}
	r := &s.rand
	thorough = r.OneIn(2)
	if s.short = run.MaxLength > 0; s.short {
		s.left, thorough = 1+r.Intn(run.MaxLength), true
	} else if shape := shapeOf(r, run.Index); shape != nil {
		s.plan = shape.plan(r, run.Index/2/shape.period, run.Seed)
		s.left, s.maxWork = s.limits()
		thorough = thorough && s.affordsThorough()
	} else {
		s.limitMixed(run.Index)
	}
	s.slowSteps = (s.slowSteps || s.layout == slowTour) && !run.NoSlow
	p[script.Capacity] = s.capacity(bounds[script.Capacity])
	for _, i := range [...]int{script.Seed, script.Variant} {
		p[i] = bounds[i].Min + r.Below(bounds[i].Max-bounds[i].Min+1)
		if bounds[i].Max == math.MaxUint64 {
			p[i] = r.Uint64()
		}
	}
	return p, thorough
}

// HasSlowSteps reports whether the run may make, or has made, steps that take as long as hundreds.
func (s *Swarm) HasSlowSteps() bool { return s.slowSteps && s.offersSlow }

// Next draws the next step.
func (s *Swarm) Next(c *machine.Cursor, step *script.Step) bool {
	if !s.started {
		s.start(c)
	} else if s.phase.misses++; c.Last == machine.Done {
		s.phase.misses = 0
	}
	if !s.phase.plain && (s.phase.kind != drain || !s.leakCheck) {
		s.left--
	}
	if s.leakCheck && s.usedUp(c) {
		s.queueLeakCheck()
	}
	if s.usedUp(c) || s.maxOps > 0 && s.nearsMaxOps(c) {
		return false
	}
	if s.rareSteps > 0 && s.drawRare(c, step) {
		return true
	}
	for !s.advance(c) {
		switch {
		case len(s.queued) > 0:
			s.phase, s.queued = s.queued[0], s.queued[1:]
		case s.layout == mixed:
			s.queued = s.storage[:0]
			s.queueAny()
		default:
			return false
		}
	}
	c.Resolve(&s.move, step)
	s.lastSize = step.Args[0]
	return true
}

// nearsMaxOps reports whether the steps that are left are needed for the teardown. It asks the machine only
// once the limit is in sight, since a teardown has no more than a few steps for each of the run's.
func (s *Swarm) nearsMaxOps(c *machine.Cursor) bool {
	return c.Made > 0 && (s.slowSteps || s.mix.tail.Moves > 0 || 8*int64(c.Made) >= s.maxOps-64) && int64(c.Made+c.Machine.TeardownSteps()) >= s.maxOps
}

func (s *Swarm) usedUp(c *machine.Cursor) bool { return s.left < 0 || c.Env.Work() > s.maxWork }
