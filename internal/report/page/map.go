package page

import (
	"encoding/binary"
	"math"
	"math/bits"
)

const (
	mostStays  = 300_000 // past it a map gives up single blocks, and shows its grid
	mostLevels = 4096    // points of the curves
)

// A Map records where one allocator put the blocks of a trace, in memory that grows only with the
// live blocks. The zero Map is ready, and a nil one records nothing.
type Map struct {
	events uint64
	open   map[uint64]openStay
	stays  []stay // in order of from
	coarse bool   // there were too many stays to keep
	grid   grid

	levels     []level // each is the peak of 1<<levelShift events
	levelShift uint
}

// A stay is a block at one place during the events [from, to), where to is 0 until it has left.
type stay struct{ from, to, offset, size uint64 }

type openStay struct {
	offset, size uint64
	index        int // in stays
}

type level struct{ live, highWater uint64 }

func (l level) peak(other level) level {
	return level{max(l.live, other.live), max(l.highWater, other.highWater)}
}

// Place puts a block at [offset, offset+size) from the current event on, and ends its earlier stay.
// block is any number that no other live block has.
func (m *Map) Place(block, offset, size uint64) {
	m.Remove(block)
	if size = min(size, math.MaxUint64-offset); m == nil || size == 0 {
		return
	}
	if m.open == nil {
		m.open = map[uint64]openStay{}
	}
	m.open[block] = openStay{offset, size, len(m.stays)}
	m.grid.fill(offset, size)
	if len(m.stays) == mostStays {
		m.stays, m.coarse = nil, true
	}
	if !m.coarse {
		m.stays = append(m.stays, stay{from: m.events, offset: offset, size: size})
	}
}

// Remove ends a block's stay with the current event.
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
		m.stays[s.index].to = max(m.events, m.stays[s.index].from+1)
	}
}

// EndEvent closes the current event, after which so many bytes are live and so many were needed.
func (m *Map) EndEvent(live, highWater uint64) {
	if m == nil {
		return
	}
	if m.events>>m.levelShift == mostLevels {
		for i := range mostLevels / 2 {
			m.levels[i] = m.levels[2*i].peak(m.levels[2*i+1])
		}
		m.levels, m.levelShift = m.levels[:mostLevels/2], m.levelShift+1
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
	// Row is 0 where Stays are blocks. Otherwise they are cells of so many bytes, and a size is how
	// much of its cell is in use.
	Row   uint64 `json:"row,string"`
	Stays []byte `json:"stays"` // packed: events since the stay before, events stayed, offset, size

	LevelEvents uint64 `json:"levelEvents"`
	Levels      []byte `json:"levels"` // packed: live bytes, high-water mark
}

func (m *Map) data() *mapData {
	if m == nil || m.events == 0 {
		return nil
	}
	d := &mapData{Events: m.events, Bands: m.grid.bands(), LevelEvents: 1 << m.levelShift}
	stays := m.stays
	if m.coarse {
		stays, d.Row = m.grid.cells(m.events), 1<<m.grid.rowShift
	}
	d.Stays = pack(len(stays), 4, func(i int, record []uint64) {
		s, before := stays[i], uint64(0)
		if i > 0 {
			before = stays[i-1].from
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
