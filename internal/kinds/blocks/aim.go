package blocks

import (
	"math"

	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// hints is what the machine remembers only to aim the next step. Its slots may have been freed or
// reused since. Where addresses do not repeat from run to run, neighbours are those in age.
type hints struct {
	recent        [8]uint64 // sizes lately granted or freed
	numRemembered uint64
	refused       uint64 // the last size refused since memory came back, or 0
	lastWait      uint64 // that Aim has chosen
	waitIsAimed   bool   // no step has been made with it yet
	touched       slot
	before, after slot // the neighbours of the block last freed
}

func (h *hints) remember(size uint64) {
	h.numRemembered++
	h.recent[h.numRemembered%uint64(len(h.recent))] = size
}

// recentSize returns the size remembered so many before the last, modulo how many are held.
func (h *hints) recentSize(back uint64) uint64 {
	return h.recent[(h.numRemembered-back%max(min(h.numRemembered, uint64(len(h.recent))), 1))%uint64(len(h.recent))]
}

// Aim chooses a number.
func (m *blockMachine) Aim(s *script.Step, i int, c machine.Choice) uint64 {
	switch {
	case s.Op == commondef.Race:
		return aimRace(s.Op.ArgKind(i), c)
	case s.Op == commondef.Wait:
		return m.aimWait(c)
	case asksHuge(s.Op):
		return m.aimHuge(c)
	case s.Op == blockdef.Repeat:
		return m.aimRepeat(s, i, c)
	case s.Op == commondef.Action:
		if a := action.Find(m.extra, s.Label); a != nil && a.Max != 0 {
			return aimArg(a.Max, c)
		}
	case s.Op.ArgKind(i) == script.Offset:
		return m.aimOffset(s.Args[0], c.N)
	case s.Op.ArgKind(i) == script.Align:
		c.Aim = machine.AimPower
		return max(c.Shaped(sat.Add(m.p.MaxAlign, m.p.MaxAlign-1)), 1)
	}
	size := min(m.nudge(m.aimSize(s, c), c), m.p.MaxSize)
	if size == 0 && (m.p.NoZeroSize || c.Aim > machine.AimClass || s.Op == blockdef.AllocAt) {
		return 1
	}
	return size
}

func (m *blockMachine) aimSize(s *script.Step, c machine.Choice) uint64 {
	most := m.largestOrdinarySize()
	switch c.Aim {
	case machine.AimShare:
		return sat.Sub(c.Shaped(most), m.p.Overhead)
	case machine.AimTop:
		return m.aimTop(c.N)
	case machine.AimGap:
		return m.aimGap(c.N)
	case machine.AimWidest:
		if m.region {
			return m.payload(m.layout.widest())
		}
		return m.rest()
	case machine.AimRest:
		return m.rest()
	case machine.AimRecent:
		return m.hints.recentSize(c.N)
	case machine.AimOwn:
		return m.aimOwn(m.named(s.Name), c.N)
	case machine.AimHalfRefused:
		if m.hints.refused > 0 {
			return min(m.hints.refused/2, m.rest())
		}
		if m.p.Bounded {
			return m.aimSize(s, machine.Choice{Aim: machine.AimWidest})
		}
		return 1
	}
	return c.Shaped(most)
}

// payload returns the largest size that fits in room.
func (m *blockMachine) payload(room uint64) uint64 { return sat.Sub(room, m.p.Overhead) }

// rest returns the size that would bring the live bytes to the capacity. Without Bounded the capacity
// may still be the size of a chunk, so the aim is then the next multiple of it.
func (m *blockMachine) rest() uint64 {
	used := m.liveBytes + uint64(len(m.live))*m.p.Overhead
	if !m.p.Bounded {
		used %= m.capacity
	}
	return m.payload(sat.Sub(m.capacity, used))
}

// aimTop returns a size at which arithmetic overflows or a narrower type wraps.
func (m *blockMachine) aimTop(n uint64) uint64 {
	small := n >> 8 % 64
	switch n % 8 {
	case 0, 1:
		return m.p.MaxSize
	case 2:
		return sat.Sub(m.p.MaxSize, small)
	case 3:
		return sat.Sub(m.p.MaxSize, n>>8%(2*m.p.MaxAlign|1))
	case 4:
		return sat.Sub(m.p.MaxSize, m.liveBytes)
	case 5:
		return sat.Add(m.capacity, small)
	case 6:
		return 1<<[...]int{16, 31, 32, 32, 32, 48, 62, 63}[n>>3%8] + small
	}
	return math.MaxUint64>>(n>>3%32) - small
}

// aimGap returns a size that just fits a hole. Without addresses it guesses from what was freed.
func (m *blockMachine) aimGap(n uint64) uint64 {
	if !m.mapped || len(m.live) == 0 {
		return m.hints.recentSize(0) + n%2*(m.hints.recentSize(1)+m.p.Overhead)
	}
	s := m.hints.before
	if n%2 == 0 || !m.isLive(s) {
		s = m.anyLive(n >> 1)
	}
	if m.blocks[s].length == 0 {
		s = head
	}
	for range 8 {
		next := m.layout.places[s].next
		if gap := m.layout.gapAfter(s); gap > m.p.Overhead && (next != 0 || m.region) {
			return m.payload(gap)
		}
		s = max(next, head)
	}
	return m.hints.recentSize(n)
}

// aimOwn returns a size measured from a block: a multiple of it, or all that it could grow into.
func (m *blockMachine) aimOwn(s slot, n uint64) uint64 {
	if !m.isLive(s) {
		return m.hints.recentSize(0) << (n % 2)
	}
	b, p := &m.blocks[s], &m.layout.places[s]
	switch n %= 8; {
	case n == 0:
		return b.size
	case n == 1:
		return b.size / 2
	case n == 2:
		return sat.Add(b.size, b.size)
	case n == 3 && m.mapped:
		return m.payload(m.p.need(b.size))
	case n == 3:
		return b.size + b.size/2
	case !m.mapped || b.length == 0:
		return b.size + m.p.Overhead + m.hints.recentSize(n)
	}
	room := p.hi - p.lo
	if n != 6 && (p.next != 0 || m.region) {
		room = sat.Add(room, m.layout.gapAfter(s))
	}
	if n >= 6 {
		room = sat.Add(room, m.layout.gapAfter(p.prev))
	}
	return m.payload(room)
}

// nudge moves a size to a neighbouring edge: by one, by the target's own geometry, or by the
// header that an allocator may have without saying so.
func (m *blockMachine) nudge(size uint64, c machine.Choice) uint64 {
	switch c.Nudge % machine.NumNudges {
	case 1:
		return sat.Add(size, 1)
	case 2:
		return sat.Sub(size, 1)
	case 3:
		return sat.Sub(size, max(m.p.Overhead, 4))
	case 4:
		return sat.Sub(sat.Add(size, 1), max(m.p.Overhead, 8))
	case 5:
		return sat.Add(size, max(m.p.Granule, m.p.Align))
	case 6:
		return sat.Sub(size, max(m.p.Granule, m.p.Align))
	case 7:
		return sat.Sub(size, max(m.p.MinHole, 2*m.p.Granule))
	case 8:
		return sat.Sub(size, m.p.need(1))
	case 9:
		return sat.Sub(size, 8)
	case 10:
		return sat.Sub(size, 16)
	case 11:
		return sat.Sub(size, 32)
	case 12:
		return sat.Add(size, max(m.p.Overhead, 8))
	case 13:
		return sat.Sub(sat.Add(size, 1), 16)
	case 14:
		return sat.Sub(size, c.N*0x9e37>>4%64)
	case 15:
		return sat.Add(size, c.N*0x9e37>>4%64)
	}
	return size
}
