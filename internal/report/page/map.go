package page

import (
	"encoding/binary"
	"math"
	"math/bits"
)

const (
	maxPlacements = 300_000 // above it a map shows its grid, and no single blocks
	maxLevels     = 4096    // points of the curves
)

// A Map records where one allocator put the blocks of a trace, in memory that grows only with the
// live blocks. The zero Map is ready, and a nil one records nothing.
type Map struct {
	events     uint64
	open       map[uint64]openPlacement
	placements []placement // in order of from
	coarse     bool        // there were too many placements to keep
	grid       grid

	levels     []level // each is the peak of 1<<levelShift events
	levelShift uint
}

// A placement is a block at one place during the events [from, to), where to is 0 until it has left.
type placement struct{ from, to, offset, size uint64 }

type openPlacement struct {
	offset, size uint64
	index        int // in placements
}

// A level is a point on the curves of live bytes and of the high-water mark.
type level struct{ live, highWater uint64 }

func (l level) peak(other level) level {
	return level{max(l.live, other.live), max(l.highWater, other.highWater)}
}

// Place puts a block at [offset, offset+size) from the current event on, and ends its earlier
// placement. block is any number that no other live block has.
func (m *Map) Place(block, offset, size uint64) {
	m.Remove(block)
	if size = min(size, math.MaxUint64-offset); m == nil || size == 0 {
		return
	}
	if m.open == nil {
		m.open = map[uint64]openPlacement{}
	}
	m.open[block] = openPlacement{offset, size, len(m.placements)}
	m.grid.fill(offset, size)
	if len(m.placements) == maxPlacements {
		m.placements, m.coarse = nil, true
	}
	if !m.coarse {
		m.placements = append(m.placements, placement{from: m.events, offset: offset, size: size})
	}
}

// Remove ends a block's placement with the current event.
func (m *Map) Remove(block uint64) {
	if m == nil {
		return
	}
	s, ok := m.open[block]
	if !ok {
		return
	}
	delete(m.open, block)
	m.grid.clear(s.offset, s.size)
	if !m.coarse {
		m.placements[s.index].to = max(m.events, m.placements[s.index].from+1)
	}
}

// EndEvent closes the current event, and records the live bytes and the high-water mark after it.
func (m *Map) EndEvent(live, highWater uint64) {
	if m == nil {
		return
	}
	if m.events>>m.levelShift == maxLevels {
		for i := range maxLevels / 2 {
			m.levels[i] = m.levels[2*i].peak(m.levels[2*i+1])
		}
		m.levels, m.levelShift = m.levels[:maxLevels/2], m.levelShift+1
	}
	i := int(m.events >> m.levelShift)
	if i == len(m.levels) {
		m.levels = append(m.levels, level{})
	}
	m.levels[i] = m.levels[i].peak(level{live, highWater})
	m.grid.sample(m.events)
	m.events++
}

type mapData struct {
	Events uint64 `json:"events"`
	Bands  []band `json:"bands"`
	// Row is 0 where Placements are blocks. Otherwise they are cells of so many bytes, and a size is how
	// much of its cell is in use.
	Row        uint64 `json:"row,string"`
	Placements []byte `json:"stays"` // packed: events since the placement before, length in events, offset, size

	LevelEvents uint64 `json:"levelEvents"`
	Levels      []byte `json:"levels"` // packed: live bytes, high-water mark
}

func (m *Map) data() *mapData {
	if m == nil || m.events == 0 {
		return nil
	}
	d := &mapData{Events: m.events, Bands: m.grid.bands(), LevelEvents: 1 << m.levelShift}
	placements := m.placements
	if m.coarse {
		placements, d.Row = m.grid.cells(m.events), 1<<m.grid.rowShift
	}
	d.Placements = pack(len(placements), 4, func(i int, record []uint64) {
		s, before := placements[i], uint64(0)
		if i > 0 {
			before = placements[i-1].from
		}
		if s.to == 0 {
			s.to = m.events
		}
		record[0], record[1], record[2], record[3] = s.from-before, s.to-s.from, s.offset, s.size
	})
	d.Levels = pack(len(m.levels), 2, func(i int, record []uint64) {
		record[0], record[1] = m.levels[i].live, m.levels[i].highWater
	})
	return d
}

// pack lays out n records of 64-bit fields, a field at a time: a byte that says how many low bits are
// 0 in all its values, and then each value without them, as a uvarint. A browser can undo zlib only
// after the page has loaded, which would leave the plots out of a screenshot or a print.
func pack(n, fields int, read func(i int, record []uint64)) []byte {
	var packed []byte
	record := make([]uint64, fields)
	for field := range fields {
		var all uint64
		for i := range n {
			read(i, record)
			all |= record[field]
		}
		shift := bits.TrailingZeros64(all) % 64
		packed = append(packed, byte(shift))
		for i := range n {
			read(i, record)
			packed = binary.AppendUvarint(packed, record[field]>>shift)
		}
	}
	return packed
}
