package compare

import (
	"github.com/allocheck/allocheck/internal/page"
	"github.com/allocheck/allocheck/internal/trace"
)

// A tally enters granted events in a row.
type tally struct {
	row   *Row
	sizes []uint64 // by block
	live  uint64
}

func (w *workload) newTally(row *Row, mapped bool) *tally {
	if mapped {
		row.Map = new(page.Map)
	}
	return &tally{row: row, sizes: make([]uint64, w.Blocks)}
}

// add takes an event after which its block has this room, or none.
func (t *tally) add(e trace.Event, start, room uint64) {
	t.row.HighWater = max(t.row.HighWater, addSat(start, room))
	t.place(e, start, room)
}

// place is add for a caller who keeps the high-water mark.
func (t *tally) place(e trace.Event, start, room uint64) {
	t.live += e.Size - t.sizes[e.Block]
	if t.sizes[e.Block] = e.Size; room > 0 {
		t.row.Map.Place(uint64(e.Block), start, room)
	} else {
		t.row.Map.Remove(uint64(e.Block))
	}
	t.row.Map.EndEvent(t.live, t.row.HighWater)
	t.row.Played++
}
