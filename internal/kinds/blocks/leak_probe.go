package blocks

import (
	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/script"
)

// A probe is a cycle of one block, made from one of the run's requests: teardown asks for it again, gives
// it back, and repeats that. The last steps of a run hold few of its sizes, and a cycle of many large
// blocks is too slow to be repeated as often as a verdict needs.

const (
	// A probe costs about as much as making its steps this many times, so probes may double a run's time.
	probeCost = 8
	// After this many probes whose footprint rose by more than garbage, the rest would likely fill caches too.
	mostRisingProbes = 2
)

type probes struct {
	requests [32]script.Step // a sample of the run's distinct requests; some are zero
	credit   int64           // what probes may yet cost, in the units of costOf
	next     int             // in requests
	rising   int

	realloc script.Step // what the probe in hand has yet to do to its block, if anything
	made    uint64      // its steps so far, or 0 between probes
	size    uint64      // of the last probe's block, which one that reallocates starts from
}

// noteForProbes takes in a step that the run has made.
func (m *blockMachine) noteForProbes(s madeStep) {
	if m.teardown != stageEmpty {
		return
	}
	p := &m.probes
	p.credit += int64(m.costOf([]madeStep{s}))
	if s.Op.Role() != script.Plain && s.Op.NumArgs() > 0 {
		p.requests[rng.Hash(s.Args[0]+uint64(s.Op)<<56+m.capacity)%uint64(len(p.requests))] = script.Step{Op: s.Op, Args: s.Args}
	}
}

// beginProbe returns the first step of the next probe, if there is one. The target is empty.
func (m *blockMachine) beginProbe() (script.Step, bool) {
	p := &m.probes
	for p.next < len(p.requests) && p.credit > 0 && p.rising < mostRisingProbes && (m.canFree || m.reset != nil) {
		first := p.requests[p.next]
		p.next, p.realloc = p.next+1, script.Step{}
		if first.Op.Role() == script.Uses {
			first, p.realloc = plainAlloc(p.size), first
		}
		if first.Op != 0 && m.allows(first.Args[0]) {
			p.made, p.size = 1, first.Args[0]
			return first, true
		}
	}
	return script.Step{}, false
}

// continueProbe returns the next step of the probe in hand. The last is its repeat.
func (m *blockMachine) continueProbe() (script.Step, bool) {
	p := &m.probes
	if len(m.live) == 0 {
		steps := p.made
		p.made, p.credit = 0, p.credit-probeCost*int64(m.costOf(cycleOf(m.history, steps)))
		return repeatStep(steps, leastCount), true
	}
	p.made++
	if step, s := p.realloc, m.live[0]; step.Op != 0 && m.mayFree(s) && m.allows(step.Args[0]) {
		step.Name, p.realloc = m.blocks[s].name, script.Step{}
		return step, true
	}
	return m.emptyingStep()
}
