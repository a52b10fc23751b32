// Package textline reads text whose lines end in LF, CRLF or CR, and refuses text that has no end.
package textline

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// The limits on a stretch of text in which the reader finds no record: blank lines, comments, other output.
const (
	MaxIdleLines = 1 << 26
	MaxIdleBytes = 1 << 30
)

// The errors for text that is over a limit.
var (
	ErrLong = errors.New("the line is too long")
	ErrIdle = fmt.Errorf("%d lines or %d GiB in a row hold no record", MaxIdleLines, MaxIdleBytes>>30)
)

// A Scanner is like a bufio.Scanner of lines.
type Scanner struct {
	scanner  *bufio.Scanner
	longest  int
	searched int // bytes of the next line that are known to hold no line end
	ended    bool

	idleLines, idleBytes int
}

// NewScanner returns a Scanner of lines that have up to longest bytes.
func NewScanner(text io.Reader, longest int) *Scanner {
	s := &Scanner{scanner: bufio.NewScanner(text), longest: longest}
	s.scanner.Buffer(make([]byte, longest/16), longest+len("\r\n\n"))
	s.scanner.Split(s.split)
	return s
}

// Scan goes to the next line. It reports false at the end, and on an error, which is about that line.
func (s *Scanner) Scan() bool { return s.scanner.Scan() }

// Bytes returns the current line without its end. It lasts until the next Scan.
func (s *Scanner) Bytes() []byte { return s.scanner.Bytes() }

// Ended reports whether the current line has a line end.
func (s *Scanner) Ended() bool { return s.ended }

// FoundRecord says that the current line held a record, which ends an idle stretch.
func (s *Scanner) FoundRecord() { s.idleLines, s.idleBytes = 0, 0 }

// Err returns what ended the text, unless that was its end.
func (s *Scanner) Err() error { return s.scanner.Err() }

func (s *Scanner) split(data []byte, atEOF bool) (int, []byte, error) {
	end := s.searched + indexLineEnd(data[s.searched:])
	next := min(end+1, len(data))
	switch {
	case end > s.longest:
		return 0, nil, ErrLong
	case len(data) == 0 || !atEOF && (end == len(data) || data[end] == '\r' && next == len(data)):
		s.searched = end
		return 0, nil, nil
	case s.idleLines > MaxIdleLines || s.idleBytes > MaxIdleBytes:
		return 0, nil, ErrIdle
	case next < len(data) && data[end] == '\r' && data[next] == '\n':
		next++
	}
	s.searched, s.ended = 0, end < len(data)
	s.idleLines, s.idleBytes = s.idleLines+1, s.idleBytes+next
	return next, data[:end], nil
}

// indexLineEnd returns where the first CR or LF is, or the length of data.
func indexLineEnd(data []byte) int {
	// Searching a short chunk at a time keeps a file that has only CRs from being quadratic.
	const chunk = 256
	for from := 0; from < len(data); from += chunk {
		part := data[from:min(from+chunk, len(data))]
		end := bytes.IndexByte(part, '\n')
		if end >= 0 {
			part = part[:end]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			end = cr
		}
		if end >= 0 {
			return from + end
		}
	}
	return len(data)
}
