package trace

import (
	"bytes"
	"errors"
	"fmt"
)

// glibc's mtrace writes one record a line, behind "@ CALLER " where it knows the caller:
//
//	"+ ADDRESS SIZE"   malloc, calloc, memalign; the address is (nil) for a refusal
//	"- ADDRESS"        free, and realloc to 0 bytes
//	"< ADDRESS"        realloc: the old address, with a > on the next line
//	"> ADDRESS SIZE"   realloc: the new address and size
//	"! ADDRESS SIZE"   a refused realloc; an old glibc writes it for realloc to 0 bytes too
//
// Numbers are hexadecimal. "= Start" and "= End" stand around them.
type mtraceReader struct {
	*reader
	lines       *lines
	builder     *builder
	recordings  int
	reallocFrom uint64 // the address of a < that waits for its >
	reallocLine int    // its line, or 0
}

type mtraceRecord struct {
	sign          byte
	address, size uint64
}

func isMtrace(text []byte) bool {
	_, err := parseMtrace(text)
	return err == nil || isMarker(text, "Start") || text[0] == '@' && bytes.Contains(text, []byte("[0x"))
}

func isMarker(text []byte, word string) bool {
	return text[0] == '=' && bytes.EqualFold(bytes.TrimSpace(text[1:]), []byte(word))
}

func (r *reader) readMtrace(l *lines) error {
	r.format = Mtrace
	m := &mtraceReader{reader: r, lines: l}
	if err := l.each(m.read); err != nil {
		return err
	}
	m.endRecording()
	return nil
}

func (m *mtraceReader) endRecording() {
	if m.reallocLine != 0 {
		m.warn("the log is cut off inside the realloc of line %d, which was left out", m.reallocLine)
	}
	m.builder, m.reallocLine = nil, 0
}

func (m *mtraceReader) read(text []byte) error {
	record, err := parseMtrace(text)
	if err != nil && text[0] != '@' {
		// Output that has no line end of its own leaves the next record behind it.
		if at := bytes.Index(text, []byte("@ ")); at > 0 && looksLikeMtrace(text[at:]) && isMtrace(text[at:]) {
			m.warnSkipped(text[:at])
			return m.read(text[at:])
		}
	}
	switch {
	case err == nil:
		return m.apply(record)
	case isMarker(text, "Start"):
		if m.builder != nil {
			m.warn("another recording starts here, and is reported on its own")
		}
		m.endRecording()
	case isMarker(text, "End"):
	case !m.lines.ended || looksLikeMtrace(text):
		return fmt.Errorf("%.100q: %w", text, err)
	default:
		m.warnSkipped(text)
	}
	return nil
}

// looksLikeMtrace tells a damaged record from a line of something else.
func looksLikeMtrace(text []byte) bool {
	rest := bytes.TrimSpace(text[1:])
	if text[0] == '@' {
		return len(rest) < len(text)-1 && bytes.Contains(rest, []byte("0x"))
	}
	return isSign(text[:1]) && bytes.HasPrefix(rest, []byte("0x"))
}

func (m *mtraceReader) apply(c mtraceRecord) (err error) {
	first := m.builder == nil
	if first {
		m.recordings++
		if m.builder, err = m.newBuilder("cpu", fmt.Sprint("recording ", m.recordings)); err != nil {
			return err
		}
	}
	if !m.lines.ended {
		if _, live := m.builder.at[c.address]; c.sign == '-' && !live {
			return errors.New("the address is cut short")
		}
		m.warnMaybeCutOff()
	}
	if m.reallocLine != 0 && c.sign != '>' {
		return fmt.Errorf("the realloc of line %d has a < and no >", m.reallocLine)
	}
	switch c.sign {
	case '+':
		return m.builder.alloc(c.address, c.size, 0)
	case '-', '!':
		return m.builder.realloc(c.address, 0, c.size)
	case '<':
		m.reallocFrom, m.reallocLine = c.address, m.line
		return nil
	}
	if m.reallocLine == 0 {
		if !first {
			return errors.New("a > has no < before it")
		}
		m.warn("the log starts inside a realloc")
		m.reallocFrom = c.address
	}
	m.reallocLine = 0
	return m.builder.realloc(m.reallocFrom, c.address, c.size)
}

var (
	errNoRecord  = errors.New("a record ends in + ADDRESS SIZE, - ADDRESS, < ADDRESS, > ADDRESS SIZE or ! ADDRESS SIZE")
	errAddress   = errors.New("the address is not 0x and up to 16 hexadecimal digits")
	errSize      = errors.New("the size is not 0x and up to 16 hexadecimal digits")
	errTwoInLine = errors.New("two records run together, as when processes share one log")
)

// parseMtrace reads from the right, because the caller is a path that may hold anything.
func parseMtrace(text []byte) (c mtraceRecord, _ error) {
	rest, address := lastWord(text)
	rest, sign := lastWord(rest)
	var size []byte
	if !isSign(sign) {
		size, address = address, sign
		rest, sign = lastWord(rest)
	}
	if !isSign(sign) || len(rest) > 0 && rest[0] != '@' || (size == nil) != (sign[0] == '-' || sign[0] == '<') {
		return c, errNoRecord
	}
	if len(rest) > 0 && bytes.IndexByte(rest[1:], '@') >= 0 && holdsRecord(rest) {
		return c, errTwoInLine
	}
	var ok bool
	if c.address, ok = parseHex(address); !ok && string(address) != "(nil)" {
		return c, errAddress
	}
	if c.size, ok = parseHex(size); !ok && size != nil && string(size) != "0" {
		return c, errSize
	}
	c.sign = sign[0]
	return c, nil
}

// holdsRecord reports whether a caller has a whole record before its own @.
func holdsRecord(caller []byte) bool {
	at := bytes.LastIndex(caller, []byte("@ "))
	return at > 0 && bytes.Contains(caller[:at], []byte(" 0x"))
}

func isSign(word []byte) bool {
	return len(word) == 1 && (word[0] == '+' || word[0] == '-' || word[0] == '<' || word[0] == '>' || word[0] == '!')
}

// lastWord cuts the last word, and the space before it, off text.
func lastWord(text []byte) (rest, word []byte) {
	start := len(text)
	for start > 0 && text[start-1] > ' ' {
		start--
	}
	end := start
	for end > 0 && text[end-1] <= ' ' {
		end--
	}
	return text[:end], text[start:]
}
