package compare

import (
	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/report/page"
	"github.com/allocheck/allocheck/internal/trace"
)

// A recorder enters granted events in a row.
type recorder struct {
	row  *Row
	live uint64
}

func newRecorder(row *Row, mapped bool) *recorder {
	if mapped {
		row.Map = new(page.Map)
	}
	return &recorder{row: row}
}

// add takes an event after which its block has this room, or none.
func (r *recorder) add(e *trace.Event, start, room uint64) {
	r.row.HighWater = max(r.row.HighWater, sat.Add(start, room))
	r.place(e, start, room)
}

// place is add for a caller who keeps the high-water mark.
func (r *recorder) place(e *trace.Event, start, room uint64) {
	r.live += e.Size - e.Was
	r.row.Played++
	m := r.row.Map
	if m == nil {
		return
	}
	if room > 0 {
		m.Place(uint64(e.Block), start, room)
	} else {
		m.Remove(uint64(e.Block))
	}
	m.EndEvent(r.live, r.row.HighWater)
}
