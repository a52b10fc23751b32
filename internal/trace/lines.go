package trace

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// lines reads text whose lines end in LF, CRLF or CR.
type lines struct {
	raw   []byte // the current line
	text  []byte // the same, without the space around it
	ended bool   // false for a last line that has text and no line end

	r        *reader
	scanner  *bufio.Scanner
	searched int // bytes of the next line that are known to hold no line end
}

func newLines(r *reader, text io.Reader) *lines {
	l := &lines{r: r, scanner: bufio.NewScanner(text)}
	l.scanner.Buffer(make([]byte, bufferBytes), MaxLineBytes+len("\r\n"))
	l.scanner.Split(l.split)
	return l
}

func (l *lines) split(data []byte, atEOF bool) (int, []byte, error) {
	// Searching a short chunk at a time keeps a file that has only CRs from being quadratic.
	const chunk = 256
	from := l.searched
	for l.searched = 0; from < len(data); from += chunk {
		part := data[from:min(from+chunk, len(data))]
		end := bytes.IndexByte(part, '\n')
		if end >= 0 {
			part = part[:end]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			end = cr
		}
		if end < 0 {
			continue
		}
		end += from
		next := end + 1
		if data[end] == '\r' && next == len(data) && !atEOF {
			return 0, nil, nil
		}
		if data[end] == '\r' && next < len(data) && data[next] == '\n' {
			next++
		}
		l.ended = true
		return next, data[:end], nil
	}
	if !atEOF || len(data) == 0 {
		l.searched = len(data)
		return 0, nil, nil
	}
	l.ended = false
	return len(data), data, nil
}

func (l *lines) next() bool {
	if !l.scanner.Scan() {
		return false
	}
	l.r.line++
	l.raw = l.scanner.Bytes()
	l.text = bytes.TrimSpace(l.raw)
	l.ended = l.ended || len(l.text) == 0
	if !l.ended && (l.r.input.cut || l.scanner.Err() != nil) {
		l.r.warnCutOff()
		return false
	}
	return true
}

func (l *lines) err() error {
	err := l.scanner.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		l.r.line++
		return fmt.Errorf("the line is %w of %d MiB", ErrLimit, MaxLineBytes>>20)
	}
	return err
}

// each calls read for the current line and every later one, but for the blank ones. A last line
// that has no line end may be cut off, so a mistake in it is only a warning. A cut cannot explain
// a limit or an overflow, which are found only once part of the line has been taken in.
func (l *lines) each(read func(text []byte) error) error {
	for more := true; more; more = l.next() {
		if len(l.text) == 0 {
			continue
		}
		if err := read(l.text); err != nil && (l.ended || errors.Is(err, ErrLimit) || errors.Is(err, errLiveOverflow)) {
			return err
		} else if err != nil {
			l.r.warnCutOff()
		}
	}
	return l.err()
}
