package trace

import (
	"cmp"
	"encoding/binary"
	"encoding/csv"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"math"
	"math/bits"
	"regexp"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/base/chunked"
)

// A lifetime is one row of minimalloc's CSV: a block that is live in [lower, upper).
type lifetime struct {
	lower, upper int64
	size         uint64
	line         int
	block        uint32
	alignBits    uint8
}

const (
	maxRows  = MaxEvents / 2
	manyRows = 1 << 16 // from here on it pays to count the lines ahead
)

type lifetimesReader struct {
	*reader
	*header
	lines   *lines
	rows    chunked.Records // each is told from the one before, as pack does it
	last    lifetime
	total   uint64              // of their sizes
	ids     map[uint64]struct{} // hashes of the first maxIDs
	counted bool                // its lines have been counted ahead

	text     []byte // the current line, for the csv.Reader
	unread   []byte // of it
	rowLine  int    // where the current row began
	rowBytes int
}

func (r *reader) readLifetimes(l *lines, h *header) error {
	r.format, r.warnings = Lifetimes, nil // a title above the header needs no warning
	t := &lifetimesReader{reader: r, header: h, lines: l, ids: map[uint64]struct{}{}}
	if h.inclusive {
		r.warn(`a block is taken to be live at its "end" too, as minimalloc reads it; name the column "upper" if it is not`)
	}
	for rows := h.csvReader(t); ; t.rowBytes = 0 {
		cells, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return t.build()
		}
		if err != nil {
			bad := (*csv.ParseError)(nil)
			if !errors.As(err, &bad) {
				return err
			}
			err = bad.Err
		}
		if err := t.read(cells, err); err != nil {
			return err
		}
	}
}

// Read gives the csv.Reader a line at a time, so that the current line is the one that it is on.
func (t *lifetimesReader) Read(p []byte) (int, error) {
	for len(t.unread) == 0 {
		if !t.lines.next() {
			return 0, cmp.Or(t.lines.err(), io.EOF)
		}
		if t.rowBytes == 0 {
			if t.rowLine = t.line; len(t.lines.text) == 0 || t.isComment(t.lines.text) {
				continue
			}
		}
		if t.rowBytes += len(t.lines.raw) + 1; t.rowBytes > MaxLineBytes {
			t.line = t.rowLine
			return 0, fmt.Errorf("the row is %w of %d MiB: is a quote left open?", ErrLimit, MaxLineBytes>>20)
		}
		t.text = append(append(t.text[:0], t.lines.raw...), '\n')
		t.unread = t.text
	}
	n := copy(p, t.unread)
	t.unread = t.unread[n:]
	return n, nil
}

// read takes a row, or the mistake that the csv.Reader found in it.
func (t *lifetimesReader) read(cells []string, err error) error {
	last := t.line
	t.line = t.rowLine
	if err == nil {
		err = t.readRow(cells)
	}
	switch {
	case err != nil && !t.lines.ended && last == t.rowLine && (len(cells) < t.width || strings.TrimSpace(cells[t.width-1]) == ""):
		t.warnCutOff()
	case err != nil:
		return err
	case !t.lines.ended:
		t.warnMaybeCutOff()
	}
	t.line = last
	if !t.counted && t.rows.Len() == manyRows {
		if t.counted = true; t.input.hasMoreLines(maxRows + 1) {
			t.line = 0
			return fmt.Errorf("the number of lines is %w of %d", ErrLimit, maxRows)
		}
	}
	return t.checkEvents(2 * t.rows.Len())
}

func (t *lifetimesReader) readRow(cells []string) error {
	filled := 0
	for i := range cells {
		if cells[i] = strings.TrimSpace(cells[i]); cells[i] != "" {
			filled = i + 1
		}
	}
	switch {
	case filled == 0:
		return nil
	case len(cells) < t.width || filled > t.cells:
		return fmt.Errorf("the header has %d cells, and the row has %d", t.width, len(cells))
	case t.repeatedBy(cells):
		t.warn("the header comes again; the rows under it are taken for more blocks of the same program")
		return nil
	case t.isTotal(cells):
		t.warn("skipped a row that sums the sizes above it")
		return nil
	}
	row, err := t.parseRow(cells)
	if err != nil {
		return err
	}
	if at := t.at[idColumn]; at >= 0 && cells[at] != "" {
		t.checkID(cells[at])
	}
	if at := t.at[gapsColumn]; at >= 0 && cells[at] != "" {
		t.warn("gaps are ignored: a block keeps its place from lower to upper")
	}
	t.pack(row)
	t.total += row.size
	t.lines.scanner.FoundRecord()
	return nil
}

// checkID looks for repeats of the first ids only, since all of them would take more memory than the rows.
func (t *lifetimesReader) checkID(id string) {
	hash := maphash.String(idSeed, id)
	if _, seen := t.ids[hash]; seen {
		t.warn("the id %.40q comes again; each row is taken for a block of its own", id)
	} else if len(t.ids) < maxIDs {
		t.ids[hash] = struct{}{}
	}
}

const maxIDs = 1 << 20

// pack keeps a row in a few bytes, so that a file which is refused near its end has cost little.
func (t *lifetimesReader) pack(row lifetime) {
	var room [4 * binary.MaxVarintLen64]byte
	record := binary.AppendVarint(room[:0], row.lower-t.last.lower)
	record = binary.AppendUvarint(record, uint64(row.upper-row.lower))
	record = binary.AppendUvarint(record, row.size)
	t.rows.Add(binary.AppendUvarint(record, uint64(row.line-t.last.line)*64+uint64(row.alignBits)))
	t.last = row
}

// unpack returns the rows whose blocks are ever live.
func (t *lifetimesReader) unpack() []lifetime {
	rows := make([]lifetime, 0, t.rows.Len())
	var row lifetime
	for r := range t.rows.All() {
		row.lower += r.Varint()
		row.upper, row.size = row.lower+int64(r.Uvarint()), r.Uvarint()
		place := r.Uvarint()
		if row.line, row.alignBits = row.line+int(place/64), uint8(place%64); row.lower != row.upper {
			rows = append(rows, row)
		}
	}
	t.rows = chunked.Records{}
	return rows
}

// isTotal tells a spreadsheet's last row from a block that happens to be called "sum".
func (t *lifetimesReader) isTotal(cells []string) bool {
	size, err := parseCell(cells[t.at[sizeColumn]], t.comma)
	return err == nil && uint64(size) == t.total && t.rows.Len() > 1 && slices.ContainsFunc(cells, totalLabel.MatchString)
}

var totalLabel = regexp.MustCompile(`(?i)^((grand )?totals?|sum):?$`)

var idSeed = maphash.MakeSeed()

func (t *lifetimesReader) parseRow(cells []string) (lifetime, error) {
	numbers := [numColumns]int64{alignmentColumn: 1}
	for _, c := range []column{lowerColumn, upperColumn, sizeColumn, alignmentColumn} {
		if c == alignmentColumn && (t.at[c] < 0 || cells[t.at[c]] == "") {
			continue
		}
		cell := cells[t.at[c]]
		n, err := parseCell(cell, t.comma)
		if err == nil && n < 0 && c != lowerColumn && c != upperColumn {
			err = errors.New("is negative")
		}
		if numbers[c] = n; err != nil {
			return lifetime{}, fmt.Errorf("%s %.40q %w", columnNames[c][0], cell, err)
		}
	}
	row := lifetime{lower: numbers[lowerColumn], upper: numbers[upperColumn], size: uint64(numbers[sizeColumn]), line: t.line}
	if t.inclusive && row.upper < math.MaxInt64 {
		row.upper++
	}
	if row.upper < row.lower {
		return row, fmt.Errorf("the block ends at %d, before it begins at %d", numbers[upperColumn], row.lower)
	}
	if row.upper == row.lower {
		t.warn("lower equals upper, so the block is never live; it is counted and not played")
	}
	if align := uint64(max(numbers[alignmentColumn], 1)); bits.OnesCount64(align) == 1 {
		row.alignBits = uint8(bits.TrailingZeros64(align))
	} else {
		t.warn("the alignment %d is not a power of two, and is ignored", align)
	}
	return row, nil
}

// build turns the rows into events. At equal times frees go first, and otherwise the order of the rows holds.
func (t *lifetimesReader) build() error {
	if t.rows.Len() == 0 {
		return nil
	}
	b, err := t.newBuilder("cpu", "")
	if err != nil {
		return err
	}
	b.Allocs, b.Frees = int64(t.rows.Len()), int64(t.rows.Len())
	starts := t.unpack()
	slices.SortFunc(starts, func(x, y lifetime) int { return cmp.Or(cmp.Compare(x.lower, y.lower), x.line-y.line) })
	ends := make([]*lifetime, len(starts))
	for i := range starts {
		ends[i] = &starts[i]
	}
	slices.SortFunc(ends, func(x, y *lifetime) int { return cmp.Or(cmp.Compare(x.upper, y.upper), x.line-y.line) })
	for _, ending := range ends {
		for ; len(starts) > 0 && starts[0].lower < ending.upper; starts = starts[1:] {
			row := &starts[0]
			t.line = row.line
			if row.block, err = b.open(row.size, 1<<row.alignBits); err != nil {
				return err
			}
		}
		t.line = ending.line
		b.close(ending.block)
	}
	return nil
}
