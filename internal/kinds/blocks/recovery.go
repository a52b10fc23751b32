package blocks

import (
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
)

// recovery checks the promise Recovers: what an instance granted when new, it grants whenever it is
// empty again. A refusal changes nothing, so it ends neither the first sizes nor their repetition.
type recovery struct {
	firstSizes []uint64 // the sizes of the plain allocs granted before anything else was done
	recording  bool
	repeating  bool // it has been emptied, and has since granted firstSizes[:at] and nothing else
	at         int
}

func (r *recovery) begin(promised bool) {
	*r = recovery{firstSizes: r.firstSizes[:0], recording: promised}
}

// next returns the size that must be granted now, if there is one.
func (r *recovery) next() (uint64, bool) {
	if !r.repeating || r.at == len(r.firstSizes) {
		return 0, false
	}
	return r.firstSizes[r.at], true
}

func (r *recovery) expects(size uint64) bool {
	next, ok := r.next()
	return ok && next == size
}

// granted takes note of a new block, and reports whether it completes a repetition.
func (r *recovery) granted(size, align uint64) bool {
	switch {
	case align != 0 || size == 0:
		r.blocksChanged()
	case r.recording:
		r.firstSizes = append(r.firstSizes, size)
	case r.expects(size):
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

func (r *recovery) violation(size uint64, err error) *machine.Violation {
	return blockdef.RuleRecovers.Broke("when new it granted %s as its block number %d; emptied and asked the same again, it refuses: %v",
		bytesOf(size), r.at+1, err).Under(blockdef.PromiseRecovers)
}
