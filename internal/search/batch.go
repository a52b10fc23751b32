package search

import (
	"math"
	"time"

	"github.com/allocheck/allocheck/internal/base/constants"
	"github.com/allocheck/allocheck/internal/generate"
	"github.com/allocheck/allocheck/internal/generate/guide"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
)

// A batchPlayer plays the runs of one batch.
type batchPlayer struct {
	*InProcess
	*Batch
	caller *run.Caller
	done   *run.Tally

	start         time.Time
	elapsed       time.Duration // when the last run ended
	blind, guided uint64        // the index of the next run of each kind
	coverage      *coverage     // nil unless it guides the search
}

func (x *InProcess) playBatch(c *run.Caller, b *Batch) {
	p := batchPlayer{InProcess: x, Batch: b, caller: c, done: c.Tally(), start: time.Now(), blind: b.First, guided: b.FirstGuided}
	if b.Knowledge != nil && b.Only == nil && !b.Repeatable {
		p.coverage = newCoverage(c, b.Knowledge)
	}
	for p.playNext() {
		if b.Only != nil && !b.Knowledge.Offers(b.Only.Family, p.left()) || c.Stopped() || b.MaxRuns > 0 && p.done.Runs >= b.MaxRuns || b.MaxOps > 0 && p.done.Ops >= b.MaxOps || b.Pause > 0 && p.elapsed >= b.Pause {
			p.finish()
			return
		}
	}
}

// finish ends a batch whose runs have all passed. The next must not begin with a run that only serves
// to find the code, since where batches end depends on the clock. And a pass names the large constants.
func (p *batchPlayer) finish() {
	if p.Knowledge == nil {
		return
	}
	if p.Knowledge.Schedule.Unfinished = false; p.Repeatable && p.opsLeft() > 0 || p.Spec().DefaultMaxSize > 0 {
		p.readConstants()
	}
}

// playNext plays one run, and reports whether it passed.
func (p *batchPlayer) playNext() bool {
	k := p.Knowledge
	if k == nil {
		_, ok := p.playBlind()
		return ok
	}
	var next guide.Run
	due := p.Only != nil
	if due {
		next = *p.Only
	} else {
		next.Family, due = k.Due(p.left())
	}
	// The first run of a process shows where the target's code is.
	if !due || !k.HasRead && p.done.Runs == 0 {
		took, ok := p.playBlind()
		k.Schedule.Blind, k.Schedule.BlindRuns = k.Schedule.Blind+took, k.Schedule.BlindRuns+1
		return ok
	}
	return p.playGuided(next)
}

// play makes one run. Any coverage is read after every stride steps.
func (p *batchPlayer) play(params script.Params, source machine.Source, thorough bool, stride int) bool {
	if p.coverage != nil {
		source = p.coverage.watch(source, stride)
	}
	return p.caller.Play(params, source, thorough)
}

func (p *batchPlayer) opsLeft() int64 {
	if p.MaxOps == 0 {
		return 0
	}
	return p.MaxOps - p.done.Ops
}

// left returns the time that the next run may take, as the schedule counts it.
func (p *batchPlayer) left() time.Duration {
	switch {
	case p.MaxOps > 0:
		return guide.Cost(min(p.opsLeft(), 1<<40), 0)
	case p.Stop > 0:
		return min(p.Stop-p.elapsed, p.RunLimit)
	}
	return math.MaxInt64 / 4
}

// lap ends a run that began when the tally had so many steps and so much work. It returns its time, and what
// the schedule is to take for that.
func (p *batchPlayer) lap(ops, work int64) (took, counted time.Duration) {
	began := p.elapsed
	if p.elapsed = time.Since(p.start); p.Repeatable {
		const instance = 20 // in steps
		return p.elapsed - began, guide.Cost(p.done.Ops-ops+instance, uint64(p.done.Work-work))
	}
	return p.elapsed - began, p.elapsed - began
}

func (p *batchPlayer) playBlind() (time.Duration, bool) {
	done, stride := p.done, max(p.Stride, 1)
	for ; ; p.blind, done.PassedOver = p.blind+stride, done.PassedOver+1 {
		params, thorough := p.swarm.Begin(&p.Spec().Params, generate.Run{Seed: p.Seed, Index: p.blind, MaxOps: p.opsLeft(), MaxLength: p.MaxLength, NoSlow: p.NoSlow})
		if !p.swarm.FitTo(p.RunLength) {
			continue
		}
		ops, work, cut := done.Ops, done.Work, done.Cut
		if !p.play(params, &p.swarm, thorough, guide.CoverageStride) {
			return 0, false
		}
		took, counted := p.lap(ops, work)
		timed := p.RunLimit > 0
		if timed && !p.swarm.HasSlowSteps() {
			done.Plain.Add(run.Timing{Runs: 1, Ops: done.Ops - ops, Total: took, Shortest: took})
		}
		if timed && p.caller.Misjudged() {
			done.Repeated++
		} else if p.blind += stride; timed && done.Cut > cut {
			done.CutTime += took
		}
		return counted, true
	}
}

func (p *batchPlayer) playGuided(next guide.Run) bool {
	p.readConstants()
	next.Seed, next.Index, next.MaxOps, next.MinSteps, next.Repeatable = p.Seed, p.guided, p.opsLeft(), int(p.RunLength), p.Repeatable
	if p.Only == nil {
		p.Knowledge.Fit(&next, p.left())
	} else if next.Family == guide.Volume {
		p.Knowledge.FitVolume(&next)
	}
	params, thorough := p.guide.Begin(p.Knowledge, &p.Spec().Params, next)
	ops, work := p.done.Ops, p.done.Work
	p.guided, p.done.Guided = p.guided+max(p.Stride, 1), p.done.Guided+1
	stride := guide.CoverageStride
	if next.Family == guide.Mutants {
		stride = 1
	}
	if !p.play(params, &p.guide, thorough, stride) {
		return false
	}
	_, counted := p.lap(ops, work)
	if p.RunLimit > 0 && p.caller.Misjudged() {
		p.guided -= max(p.Stride, 1)
	}
	p.guide.End(counted, p.done.Ops-ops)
	return true
}

func (p *batchPlayer) readConstants() {
	if k := p.Knowledge; !k.HasRead {
		k.Constants, k.HasRead = constants.Of(p.caller.Code()), true
		p.elapsed = time.Since(p.start) // it is no part of a run
	}
}
