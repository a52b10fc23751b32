package compare

import (
	"context"
	"math/bits"
	"sync"

	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/trace"
)

// A scale says what room a block takes, and lets an allocator that keeps headers in its region play
// a trace that is larger than memory: each of its own bytes stands for unit bytes of the trace.
//
// Where a block goes depends only on the room that each block takes. So the layout is the true one,
// except that a room is rounded up to a whole unit, and is never less than a header and one byte, in units.
type scale struct {
	granule, overhead uint64
	unit              uint64 // a power of two
}

// room returns the bytes of the trace's region that a block takes.
func (s scale) room(size uint64) uint64 {
	if size == 0 {
		return 0
	}
	return sat.RoundUp(max(sat.Add(size, s.overhead), sat.Mul(s.overhead+1, s.unit)), max(s.granule, s.unit))
}

// size returns what the allocator is asked for.
func (s scale) size(size uint64) uint64 {
	if s.unit == 1 || size == 0 {
		return size
	}
	return s.room(size)/s.unit - s.overhead
}

// align returns the alignment that the allocator is asked for, or 0 for none.
func (s scale) align(align uint64) uint64 {
	if align <= s.unit {
		return 0
	}
	return align / s.unit
}

func (s scale) ownGranule() uint64 { return max(s.granule/s.unit, 1) }

// A demand is what a trace asks of a region, at some scale.
type demand struct {
	peak  uint64 // of the room that live blocks take
	total uint64 // of all requests, with the most padding that each could need
	align uint64 // the largest

	lastRequest int // how many events there are up to the last that is no Free
}

// A demandCache holds the demand of one device's events at each scale that has been asked for.
// Candidates share it.
type demandCache struct {
	device *trace.Device
	mu     sync.Mutex
	known  map[scale]demand
}

func (d *demandCache) at(s scale) demand {
	d.mu.Lock()
	defer d.mu.Unlock()
	if all, ok := d.known[s]; ok {
		return all
	}
	var (
		all  demand
		live uint64
		e    trace.Event
	)
	for c, n := d.device.Cursor(), 1; c.Next(&e); n++ {
		room := s.room(e.Size)
		live = sat.Add(sat.Sub(live, s.room(e.Was)), room)
		all.peak, all.total, all.align = max(all.peak, live), sat.Add(all.total, sat.Add(room, e.Align)), max(all.align, e.Align)
		if e.Kind != trace.Free {
			all.lastRequest = n
		}
	}
	d.known[s] = all
	return all
}

// scaleDown returns the scale at which a region of this size takes little real memory, or else the
// nearest to it that keeps the trace's shape. full is the scale of 1 to 1.
func (d *demandCache) scaleDown(ctx context.Context, full scale, region uint64) scale {
	const (
		realBytes = 128 << 20
		mostAdded = 50 // one part in this many, to the peak
	)
	s, peak := full, d.at(full).peak
	for s.unit = 1 << bits.Len64((max(region, 1)-1)/realBytes); s.unit > 1 && ctx.Err() == nil; s.unit /= 2 {
		if small := d.at(s).peak; small-min(small, peak) <= peak/mostAdded {
			return s
		}
	}
	return full
}
