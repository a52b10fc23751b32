package search

import (
	"github.com/allocheck/allocheck/internal/generate"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/shrink"
)

// The random search for a shorter script, which gets past one that no pass can improve.

const (
	// exploreWork is how many steps a search makes before it gives up.
	exploreWork = 500_000
	// shortScript is the length below which a new run has a fair chance to be shorter.
	shortScript = 32
)

// canExplore reports whether tries are quick and sure enough to make thousands of them.
func (r *reducer) canExplore() bool {
	return r.repro.tries == 1 && !r.repro.newProcess && !r.best.Violation.LeavesGoroutines && !r.repro.hasSlowStep(r.best.Script)
}

// explore alternates between new short runs and mutants of the best script, and minimises each gain.
// It reports whether it found a shorter script.
func (r *reducer) explore() bool {
	p, length := &r.repro, len(r.best.Script.Steps)
	if length < 2 || length > 4*shrink.LongScript || len(p.verbs) == 0 {
		return false
	}
	mutator := generate.Mutator{Rand: &r.rand, Bounds: &r.shrinker.Bounds, Verbs: p.verbs}
	for until := p.work + exploreWork; p.work < until && !r.outOfTime(); {
		before := r.best
		if length < shortScript {
			r.tryNewRuns(length)
		}
		for range 32 {
			if params, moves := mutator.Mutant(r.best.Script, r.best.Given); len(moves) > 0 {
				r.try(Job{Script: script.Script{Params: params}, Moves: moves})
			}
			p.work++
		}
		if simpler(&r.best, &before) {
			r.minimise() // at once, or the budget may end on plainer steps with large numbers
		}
		if len(r.best.Script.Steps) < length {
			return true
		}
	}
	return false
}

// sampleShort plays a few new runs of at most length moves, until one fails.
func (r *reducer) sampleShort(length int) (run.Result, bool) {
	return r.repro.fails(Job{Batch: &Batch{Seed: r.rand.Uint64(), MaxRuns: 32, MaxLength: length, Pause: batchPause}}, 1)
}

// tryNewRuns samples short runs. One that fails is cut down, and kept if it ends up simpler.
func (r *reducer) tryNewRuns(length int) {
	result, ok := r.sampleShort(length + 2)
	if !ok || r.repro.hasSlowStep(result.Script) {
		return
	}
	before := r.best
	r.best = result
	r.apply(shrink.DropStretches)
	if !simpler(&r.best, &before) || !r.repro.confirms(r.best.Script) {
		r.best = before
	}
}
