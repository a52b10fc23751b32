package trace

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/allocheck/allocheck/internal/base/textline"
)

// lines reads text whose lines end in LF, CRLF or CR.
type lines struct {
	raw   []byte // the current line
	text  []byte // the same, without the space around it
	ended bool   // false for a last line that has text and no line end

	r       *reader
	scanner *textline.Scanner
}

func newLines(r *reader, text io.Reader) *lines {
	return &lines{r: r, scanner: textline.NewScanner(text, MaxLineBytes)}
}

func (l *lines) next() bool {
	if !l.scanner.Scan() {
		return false
	}
	l.r.line++
	l.raw = l.scanner.Bytes()
	l.text = bytes.TrimSpace(l.raw)
	l.ended = l.scanner.Ended() || len(l.text) == 0
	if !l.ended && (l.r.input.cut || l.scanner.Err() != nil) {
		l.r.warnCutOff()
		return false
	}
	return true
}

func (l *lines) err() error {
	err := l.scanner.Err()
	switch {
	case errors.Is(err, textline.ErrLong):
		l.r.line++
		return fmt.Errorf("the line is %w of %d MiB", ErrLimit, MaxLineBytes>>20)
	case errors.Is(err, textline.ErrIdle):
		return fmt.Errorf("the text is %w: %w", ErrLimit, err)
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
		events := l.r.events
		if err := read(l.text); err != nil && (l.ended || errors.Is(err, ErrLimit) || errors.Is(err, errLiveOverflow)) {
			return err
		} else if err != nil {
			l.r.warnCutOff()
		}
		if l.r.events > events {
			l.scanner.FoundRecord()
		}
	}
	return l.err()
}
