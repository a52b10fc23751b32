package page

import (
	"maps"
	"slices"
)

// The cells of a grid are about as many as the pixels of a small map.
const (
	maxRows    = 512
	maxColumns = 512
)

// A grid is a coarse picture of a trace of any length: how full each row of addresses was at evenly
// spaced events. Rows and columns double in size as the trace outgrows them.
type grid struct {
	rows        map[uint64]uint64 // bytes in use, by offset>>rowShift; every row ever used is here
	rowShift    uint
	top         uint64 // the end of the highest block
	columns     []column
	columnShift uint
}

// A column is the rows at one event, at the size that they had then.
type column struct {
	rowShift uint
	used     []usedRow
}

type usedRow struct{ row, bytes uint64 }

func (g *grid) fill(offset, size uint64) {
	if g.rows == nil {
		g.rows = map[uint64]uint64{}
	}
	for size>>g.rowShift > maxRows {
		g.widenRows()
	}
	g.add(offset, size, 1)
	for len(g.rows) > maxRows {
		g.widenRows()
	}
	g.top = max(g.top, offset+size)
}

func (g *grid) clear(offset, size uint64) { g.add(offset, size, ^uint64(0)) }

// add counts a block in its rows sign times, which is 1 or a wrapped -1.
func (g *grid) add(offset, size, sign uint64) {
	for height := uint64(1) << g.rowShift; size > 0; {
		part := min(size, height-offset%height)
		g.rows[offset>>g.rowShift] += sign * part
		offset, size = offset+part, size-part
	}
}

func (g *grid) widenRows() {
	wider := make(map[uint64]uint64, maxRows)
	for row, bytes := range g.rows {
		wider[row/2] += bytes
	}
	g.rows, g.rowShift = wider, g.rowShift+1
}

// sample keeps the rows as they are after an event, if a column starts there.
func (g *grid) sample(event uint64) {
	if event%(1<<g.columnShift) != 0 {
		return
	}
	if len(g.columns) == maxColumns {
		for i := range maxColumns / 2 {
			g.columns[i] = g.columns[2*i]
		}
		g.columns, g.columnShift = g.columns[:maxColumns/2], g.columnShift+1
	}
	c := column{g.rowShift, make([]usedRow, 0, len(g.rows))}
	for row, bytes := range g.rows {
		if bytes > 0 {
			c.used = append(c.used, usedRow{row, bytes})
		}
	}
	g.columns = append(g.columns, c)
}

// cells returns the cells that hold anything, each as a placement whose size is the bytes in use.
func (g *grid) cells(events uint64) []placement {
	var cells []placement
	for i, c := range g.columns {
		rows := map[uint64]uint64{}
		for _, u := range c.used {
			rows[u.row>>(g.rowShift-c.rowShift)] += u.bytes
		}
		from := uint64(i) << g.columnShift
		for _, row := range slices.Sorted(maps.Keys(rows)) {
			cells = append(cells, placement{from, min(from+1<<g.columnShift, events), row << g.rowShift, rows[row]})
		}
	}
	return cells
}

// A band is a range of addresses that a map shows.
type band struct {
	Lo uint64 `json:"lo,string"`
	Hi uint64 `json:"hi,string"`
}

// bands returns what was ever used, so that a map of a C library's scattered mappings is not all
// blank. It leaves out only gaps larger than all the used rows together.
func (g *grid) bands() []band {
	bands := []band{{}}
	end := uint64(0) // the row after the last band
	for _, row := range slices.Sorted(maps.Keys(g.rows)) {
		lo := row << g.rowShift
		if row-end > uint64(len(g.rows)) {
			bands = append(bands, band{Lo: lo})
		}
		bands[len(bands)-1].Hi, end = lo+min(1<<g.rowShift, g.top-lo), row+1
	}
	return slices.DeleteFunc(bands, func(b band) bool { return b.Lo == b.Hi })
}
