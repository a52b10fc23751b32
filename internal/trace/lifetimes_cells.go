package trace

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type column int

const (
	lowerColumn column = iota
	upperColumn
	sizeColumn
	idColumn // the first that may be missing
	alignmentColumn
	gapsColumn
	numColumns
)

// columnNames are minimalloc's, its older ones included.
var columnNames = [numColumns][]string{
	lowerColumn:     {"lower", "start", "begin"},
	upperColumn:     {"upper", "end"},
	sizeColumn:      {"size", "size (bytes)", "size_bytes"},
	idColumn:        {"id", "buffer", "buffer_id"},
	alignmentColumn: {"alignment"},
	gapsColumn:      {"gaps"},
}

// A header says how the rows under it are laid out.
type header struct {
	comma     rune
	at        [numColumns]int // -1 for a column that is missing
	width     int             // up to the last cell that has a name
	cells     int
	inclusive bool // upper is called end, and is the last time at which the block is live
}

func (h *header) csvReader(text io.Reader) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord, r.ReuseRecord = h.comma, -1, true
	r.TrimLeadingSpace = h.comma != '\t' // which would swallow empty cells
	return r
}

// A headerFinder tries each line of a file's opening text, of which there may be millions.
type headerFinder struct {
	line   bytes.Reader
	buffer bufio.Reader // or each csv.Reader makes its own
}

// find returns the header that a line is. If it is nearly one, the error says what is wrong.
func (f *headerFinder) find(text []byte) (_ *header, problem error) {
	if countColumnNames(text) < 2 {
		return nil, nil
	}
	for _, comma := range ",;\t| " {
		if !bytes.ContainsRune(text, comma) {
			continue
		}
		h := &header{comma: comma}
		f.line.Reset(text)
		f.buffer.Reset(&f.line)
		cells, _ := h.csvReader(&f.buffer).Read() // a line that is no CSV is no header
		known, err := h.findColumns(cells)
		// With spaces between the cells, a sentence about sizes and ends could pass for a header.
		if err == nil && (comma != ' ' || known == h.width) {
			return h, nil
		}
		if known >= 2 && comma != ' ' {
			problem = err
		}
	}
	return nil, problem
}

// countColumnNames returns how many columns have a name somewhere in text.
func countColumnNames(text []byte) (n int) {
	lower := strings.ToLower(string(text))
	for _, names := range columnNames {
		if slices.ContainsFunc(names, func(name string) bool { return strings.Contains(lower, name) }) {
			n++
		}
	}
	return n
}

// findColumns finds the columns among the cells, and returns how many it knows.
func (h *header) findColumns(cells []string) (known int, err error) {
	h.cells = len(cells)
	for i := range cells {
		if cells[i] = columnName(cells[i]); cells[i] != "" {
			h.width = i + 1
		}
	}
	for c, names := range columnNames {
		h.at[c] = -1
		// The first name wins, so beside lower and upper, start and end are just more columns.
		if i := slices.IndexFunc(names, func(name string) bool { return slices.Contains(cells, name) }); i >= 0 {
			h.at[c] = slices.Index(cells, names[i])
			if known++; slices.Contains(cells[h.at[c]+1:], names[i]) {
				err = fmt.Errorf("the header has two columns named %s", names[i])
			}
			h.inclusive = h.inclusive || names[i] == "end"
		} else if column(c) < idColumn {
			err = fmt.Errorf("the header has no column named %s; it needs lower, upper and size", names[0])
		}
	}
	return known, err
}

func columnName(cell string) string { return strings.ToLower(strings.Trim(cell, " \t\u00a0\ufeff#'")) }

func (h *header) repeatedBy(cells []string) bool {
	for c := range idColumn {
		if cell := cells[h.at[c]]; cell == "" || isDigit(cell[0]) || !slices.Contains(columnNames[c], columnName(cell)) {
			return false
		}
	}
	return true
}

// isComment reports whether a line is a Markdown fence, or starts with # and is no row whose id does.
func (h *header) isComment(text []byte) bool {
	return string(text) == "```" || text[0] == '#' && (len(text) == 1 || text[1] == ' ' || bytes.Count(text, []byte{byte(h.comma)}) < h.width-1)
}

var (
	inThousands  = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}((?:,\d{3})+|(?:\.\d{3})+|(?:[ '_\x{a0}\x{202f}\x{2019}]\d{3})+)([.,]00?)?$`)
	withDecimals = regexp.MustCompile(`^([+-]?\d+)[.,]0+$`)
	withExponent = regexp.MustCompile(`^([+-]?\d+)(?:[.,](\d*))?[eE]\+?(\d{1,3})$`)
	notDigits    = regexp.MustCompile(`[^-\d]`)
)

// parseCell reads a whole number as a program or a spreadsheet writes it. Its error follows the cell's text.
func parseCell(cell string, comma rune) (int64, error) {
	n, err := strconv.ParseInt(cell, 10, 64)
	switch {
	case err == nil:
		return n, nil
	case errors.Is(err, strconv.ErrRange):
		return 0, errors.New("does not fit in 63 bits")
	}
	if m := withExponent.FindStringSubmatch(cell); m != nil {
		// A spreadsheet rounds such a number, so only one that spells out every digit is accepted.
		exponent, _ := strconv.Atoi(m[3])
		if exponent > len(m[2]) {
			return 0, errors.New("has an exponent, which may have dropped digits: write it in full")
		}
		if strings.Trim(m[2][exponent:], "0") == "" {
			return parseCell(m[1]+m[2][:exponent], comma)
		}
	}
	if n, ok := parseHex([]byte(cell)); ok {
		return parseCell(strconv.FormatUint(n, 10), comma)
	}
	if m := inThousands.FindStringSubmatch(cell); m != nil {
		// Where commas part the cells, they are not also the decimal separator.
		if separator := m[1][0]; len(m[1]) == len(",000") && m[2] == "" && (separator == '.' || separator == ',' && comma != ',') {
			return 0, fmt.Errorf("is ambiguous: %q may mark thousands or decimals, so write the number without it", separator)
		}
		return parseCell(notDigits.ReplaceAllString(strings.TrimSuffix(cell, m[2]), ""), comma)
	}
	if m := withDecimals.FindStringSubmatch(cell); m != nil {
		return parseCell(m[1], comma)
	}
	return 0, errors.New("is not a whole number")
}
