package blocks

import (
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// recovery checks the promise Recovers: what an instance granted when new, it grants whenever it is
// empty again. A refusal changes nothing, so it ends neither the first sizes nor their repetition.
type recovery struct {
	firstSizes []uint64 // the sizes of the plain allocs granted before anything else was done
	// standIns has, by index in firstSizes, the true step wherever the alloc only stood in for it. Only
	// that same step repeats it, whatever size the machine is shown.
	standIns  map[int]script.Step
	recording bool
	repeating bool // it has been emptied, and has since granted firstSizes[:at] and nothing else
	at        int
}

func (r *recovery) begin(promised bool) {
	*r = recovery{firstSizes: r.firstSizes[:0], recording: promised}
}

func plainAlloc(size uint64) script.Step {
	return script.Step{Op: blockdef.Alloc, Args: [script.MaxArgs]uint64{size}}
}

// next returns the size that must be granted now, if there is one.
func (r *recovery) next() (uint64, bool) {
	if !r.repeating || r.at == len(r.firstSizes) {
		return 0, false
	}
	return r.firstSizes[r.at], true
}

// nextStep returns the step that asks for next, which must have reported true.
func (r *recovery) nextStep() script.Step {
	if step, ok := r.standIns[r.at]; ok {
		return step
	}
	return plainAlloc(r.firstSizes[r.at])
}

func (r *recovery) expects(step script.Step) bool {
	_, ok := r.next()
	return ok && r.nextStep() == step
}

func (r *recovery) record(step script.Step, size uint64) {
	if step != plainAlloc(size) {
		if r.standIns == nil {
			r.standIns = map[int]script.Step{}
		}
		r.standIns[len(r.firstSizes)] = step
	}
	r.firstSizes = append(r.firstSizes, size)
}

// granted takes note of a new block, and reports whether it completes a repetition.
func (r *recovery) granted(step script.Step, size, align uint64) bool {
	switch {
	case align != 0 || size == 0:
		r.blocksChanged()
	case r.recording:
		r.record(step, size)
	case r.expects(step):
		r.at++
		return r.at == len(r.firstSizes)
	default:
		r.repeating = false
	}
	return false
}

// blocksChanged takes note of any other change to the blocks.
func (r *recovery) blocksChanged() { r.recording, r.repeating = false, false }

// actionRan takes note of an action. One made on an emptied target leaves it empty, so the
// promise still holds.
func (r *recovery) actionRan() { r.recording, r.repeating = false, r.repeating && r.at == 0 }

func (r *recovery) emptied() { r.recording, r.repeating, r.at = false, true, 0 }

func (r *recovery) violation(err error) *machine.Violation {
	step := r.nextStep()
	what := bytesOf(step.Args[0])
	if step.Op != blockdef.Alloc {
		what = "the same " + step.Op.String()
	}
	return blockdef.RuleRecovers.Broke("when new it granted %s as its block number %d; emptied and asked the same again, it refuses: %v",
		what, r.at+1, err).Under(blockdef.PromiseRecovers)
}
