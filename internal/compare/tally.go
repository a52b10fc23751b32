package compare

import (
	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/report/page"
	"github.com/allocheck/allocheck/internal/trace"
)

// A tally enters granted events in a row.
type tally struct {
	row  *Row
	live uint64
}

func newTally(row *Row, mapped bool) *tally {
	if mapped {
		row.Map = new(page.Map)
	}
	return &tally{row: row}
}

// add takes an event after which its block has this room, or none.
func (t *tally) add(e *trace.Event, start, room uint64) {
	t.row.HighWater = max(t.row.HighWater, sat.Add(start, room))
	t.place(e, start, room)
}

// place is add for a caller who keeps the high-water mark.
func (t *tally) place(e *trace.Event, start, room uint64) {
	t.live += e.Size - e.Was
	t.row.Played++
	m := t.row.Map
	if m == nil {
		return
	}
	if room > 0 {
		m.Place(uint64(e.Block), start, room)
	} else {
		m.Remove(uint64(e.Block))
	}
	m.EndEvent(t.live, t.row.HighWater)
}
