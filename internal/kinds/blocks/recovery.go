package blocks

import (
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
)

// recovery holds the promise Recovers: what an instance granted when new, it grants whenever it is
// empty again. A refusal changes nothing, so it ends neither the opening nor its repetition.
type recovery struct {
	opening   []uint64 // the sizes of the plain allocs granted before anything else was done
	recording bool
	repeating bool // it has been emptied, and has since granted opening[:at] and nothing else
	at        int
}

func (r *recovery) begin(promised bool) {
	*r = recovery{opening: r.opening[:0], recording: promised}
}

// next returns the size that must be granted now, if there is one.
func (r *recovery) next() (uint64, bool) {
	if !r.repeating || r.at == len(r.opening) {
		return 0, false
	}
	return r.opening[r.at], true
}

func (r *recovery) expects(size uint64) bool {
	next, ok := r.next()
	return ok && next == size
}

// granted takes note of a new block, and reports whether it completes a repetition.
func (r *recovery) granted(size, align uint64) bool {
	switch {
	case align != 0 || size == 0:
		r.disturb()
	case r.recording:
		r.opening = append(r.opening, size)
	case r.expects(size):
		r.at++
		return r.at == len(r.opening)
	default:
		r.repeating = false
	}
	return false
}

// disturb takes note of any other change to the blocks.
func (r *recovery) disturb() { r.recording, r.repeating = false, false }

// interrupt takes note of an action. One made on an empty target leaves it empty, and so bound.
func (r *recovery) interrupt() { r.recording, r.repeating = false, r.repeating && r.at == 0 }

func (r *recovery) emptied() { r.recording, r.repeating, r.at = false, true, 0 }

func (r *recovery) broken(size uint64, err error) *machine.Violation {
	return blockdef.RuleRecovers.Broke("when new it granted %s as its block number %d; emptied and asked the same again, it refuses: %v",
		bytesOf(size), r.at+1, err).Under(blockdef.PromiseRecovers)
}
