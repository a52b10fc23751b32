package compare

import (
	"fmt"

	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/trace"
)

// A Refusal is the first request that did not fit.
type Refusal struct {
	trace.Event
	Cause Cause
	// The room that the request takes, and what there was. LargestHole is 0 where it is not known.
	Need, Free, LargestHole uint64
	// Peak is the room that the live blocks take at their most, if that is above the capacity.
	Peak uint64
}

// A Cause is why a request did not fit.
type Cause string

// The causes.
const (
	Space         Cause = "space"         // all the holes together are too small, or would be later
	Fragmentation Cause = "fragmentation" // they are large enough, and no one of them will do
	Unknown       Cause = "unknown"       // neither a malloc family nor a recording says
)

func newRefusal(e trace.Event, need, free, largestHole uint64) *Refusal {
	r := &Refusal{Event: e, Cause: Fragmentation, Need: need, Free: free, LargestHole: largestHole}
	if need > free {
		r.Cause = Space
	}
	return r
}

// blamePeak makes space the cause where no placement could have fitted the trace in the capacity,
// however the holes lay at the first refusal. r may be nil.
func (r *Refusal) blamePeak(peak, capacity uint64) {
	if r != nil && r.Cause != Unknown && 0 < capacity && capacity < peak {
		r.Cause, r.Peak = Space, peak
	}
}

// Describe puts the refusal in words.
func (r *Refusal) Describe(f trace.Format) string {
	text := fmt.Sprintf("%s %d, %s of %s bytes", f.Unit(), r.Line, r.Kind, report.Number(r.Size))
	if r.Line == 0 {
		text = fmt.Sprintf("%s bytes that were live before the recording", report.Number(r.Size))
	}
	if r.Align != 0 {
		text += fmt.Sprintf(" aligned to %d", r.Align)
	}
	if r.Cause == Unknown {
		return text
	}
	text += fmt.Sprintf(": %s (it needs %s, and %s are free", r.Cause, report.Number(r.Need), report.Number(r.Free))
	if r.Need <= r.Free && r.LargestHole != 0 {
		text += ", but the largest hole is " + report.Number(r.LargestHole)
	}
	if r.Peak != 0 {
		text += fmt.Sprintf("; the peak needs %s, which is above the capacity", report.Number(r.Peak))
	}
	return text + ")"
}
