package page

import (
	"encoding/binary"
	"math"
	"reflect"
	"slices"
	"testing"
)

func unpack(packed []byte, fields int) [][]uint64 {
	var all []uint64
	for len(packed) > 0 {
		value, n := binary.Uvarint(packed)
		all, packed = append(all, value), packed[n:]
	}
	records := make([][]uint64, len(all)/fields-1)
	for column := range slices.Chunk(all, len(records)+1) {
		for i, value := range column[1:] {
			records[i] = append(records[i], value<<column[0])
		}
	}
	return records
}

func TestMapKeepsPlacements(t *testing.T) {
	const high = math.MaxUint64 - 100
	var m Map
	for _, event := range []func(){
		func() { m.Place(7, 0, 10) },
		func() { m.Place(8, high, 99) },
		func() { m.Place(9, 50, 0) },  // empty
		func() { m.Place(7, 16, 20) }, // moves
		func() { m.Remove(9) },
		func() { m.Remove(8) },
	} {
		event()
		m.EndEvent(1, 2)
	}
	d := m.data()
	want := [][]uint64{{0, 3, 0, 10}, {1, 4, high, 99}, {2, 3, 16, 20}}
	if got := unpack(d.Placements, 4); !reflect.DeepEqual(got, want) || d.Events != 6 || d.Row != 0 {
		t.Errorf("%d events, row %d, placements %v; want %v", d.Events, d.Row, got, want)
	}
	if want := []band{{0, 36}, {high, high + 99}}; !slices.Equal(d.Bands, want) {
		t.Errorf("bands %v, want %v", d.Bands, want)
	}
}

func TestNilMapRecordsNothing(t *testing.T) {
	var m *Map
	m.Place(1, 2, 3)
	m.Remove(1)
	m.EndEvent(4, 5)
	if d := m.data(); d != nil {
		t.Errorf("got %v", d)
	}
}

func TestLevelsKeepEveryPeak(t *testing.T) {
	const events, spike = 3*maxLevels + 1, 4099
	var m Map
	for event := range uint64(events) {
		live := uint64(1)
		if event == spike {
			live = 1 << 60
		}
		m.EndEvent(live, event)
	}
	d := m.data()
	levels := unpack(d.Levels, 2)
	if d.LevelEvents != 4 || len(levels) != events/4+1 {
		t.Fatalf("%d levels of %d events", len(levels), d.LevelEvents)
	}
	for i, got := range levels {
		want := []uint64{1, min(4*uint64(i)+3, events-1)}
		if i == spike/4 {
			want[0] = 1 << 60
		}
		if !slices.Equal(got, want) {
			t.Fatalf("level %d is %v, want %v", i, got, want)
		}
	}
}

// A window of 1,000 blocks slides up the addresses, so that rows and columns keep doubling.
func TestLongTraceBecomesGrid(t *testing.T) {
	const blocks, window, size = maxPlacements + 1, 1000, 48
	var m Map
	for i := range uint64(blocks) {
		m.Remove(i - window)
		m.Place(i, i*size, size)
		m.EndEvent(0, 0)
	}
	if m.placements != nil || len(m.open) != window || len(m.grid.rows) > maxRows || len(m.grid.columns) > maxColumns {
		t.Errorf("it holds %d placements, %d open, %d rows, %d columns", len(m.placements), len(m.open), len(m.grid.rows), len(m.grid.columns))
	}
	d := m.data()
	var event, end uint64
	used := map[uint64]uint64{}
	for _, cell := range unpack(d.Placements, 4) {
		event += cell[0]
		lo, hi := (max(event+1, window)-window)*size, (event+1)*size
		if want := min(hi, cell[2]+d.Row) - max(lo, cell[2]); cell[3] != want {
			t.Fatalf("at event %d the cell at %d holds %d bytes, want %d", event, cell[2], cell[3], want)
		}
		used[event], end = used[event]+cell[3], event+cell[1]
	}
	for event, got := range used {
		if want := min(event+1, window) * size; got != want {
			t.Errorf("at event %d the cells hold %d bytes, want %d", event, got, want)
		}
	}
	if end != blocks || len(used) < maxColumns/2 {
		t.Errorf("%d columns end at event %d", len(used), end)
	}
}
