package trace

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// A jsonText cuts JSON into punctuation and whole values. A json.Decoder would do that too, but it
// cannot go on after a mistake, or say which line it is on.
type jsonText struct {
	from   io.Reader
	buffer []byte
	at     int // in buffer
	atEOF  bool

	counted int // how much of buffer has its line ends in lines
	lines   int
}

func (j *jsonText) unread() []byte { return j.buffer[j.at:] }

// line returns the number of the line that has been reached.
func (j *jsonText) line() int {
	text := j.buffer[j.counted:j.at]
	if j.at == len(j.buffer) || j.buffer[j.at] == '\n' {
		text = bytes.TrimSuffix(text, []byte("\r")) // it is counted once what follows is known
	}
	j.lines += bytes.Count(text, []byte("\n"))
	if crs := bytes.Count(text, []byte("\r")); crs > 0 {
		j.lines += crs - bytes.Count(text, []byte("\r\n"))
	}
	j.counted += len(text)
	return 1 + j.lines
}

var errLongValue = fmt.Errorf("one JSON value is %w of %d MiB", ErrLimit, MaxValueBytes>>20)

// fill at least doubles what is unread, so that scanning a value again after each fill takes linear time.
func (j *jsonText) fill() error {
	if j.atEOF {
		return io.ErrUnexpectedEOF
	}
	if len(j.unread()) > MaxValueBytes {
		return errLongValue
	}
	j.line()
	kept := copy(j.buffer, j.buffer[j.counted:])
	j.at, j.counted = j.at-j.counted, 0
	more := max(bufferBytes, kept)
	j.buffer = slices.Grow(j.buffer[:kept], more)
	n, err := io.ReadFull(j.from, j.buffer[kept:kept+more])
	j.buffer = j.buffer[:kept+n]
	if j.atEOF = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); j.atEOF {
		return nil
	}
	return err
}

// peek skips space, and returns the byte after it.
func (j *jsonText) peek() (byte, error) {
	for skipped := 0; skipped <= MaxValueBytes; {
		end := skipSpace(j.buffer, j.at)
		if j.at, skipped = end, skipped+end-j.at; end < len(j.buffer) {
			return j.buffer[end], nil
		}
		if err := j.fill(); err != nil {
			return 0, err
		}
	}
	return 0, errLongValue
}

// take reads one of the bytes in want.
func (j *jsonText) take(want string) (byte, error) {
	c, err := j.peek()
	if err != nil {
		return 0, err
	}
	if strings.IndexByte(want, c) < 0 {
		return 0, fmt.Errorf("%w: invalid character %q in place of %s", errBadJSON, c, strings.Join(strings.Split(want, ""), " or "))
	}
	j.at++
	return c, nil
}

var errBadJSON = errors.New("bad JSON")

// each calls read for each item of an array or object whose opening has been read.
func (j *jsonText) each(closing byte, read func() error) error {
	c, err := j.peek()
	if err == nil && c == closing {
		j.at++
	}
	for separators := "," + string(closing); err == nil && c != closing; {
		if err = read(); err == nil {
			c, err = j.take(separators)
		}
	}
	return err
}

// peekValue returns the next value and the byte that follows it, or 0 at the end. If valid turns
// the value down, it returns nil.
func (j *jsonText) peekValue(valid func([]byte) bool) (value []byte, next byte, _ error) {
	if _, err := j.peek(); err != nil {
		return nil, 0, err
	}
	for {
		text := j.unread()
		end := valueEnd(text)
		if after := skipSpace(text, end); after < len(text) {
			next = text[after]
		} else if !j.atEOF {
			if err := j.fill(); err != nil {
				return nil, 0, err
			}
			continue
		}
		if !valid(text[:end]) {
			return nil, 0, nil
		}
		return text[:end], next, nil
	}
}

// explain moves to the mistake in the next value, and returns it.
func (j *jsonText) explain() error {
	err := json.NewDecoder(bytes.NewReader(j.unread())).Decode(new(json.RawMessage))
	syntax := (*json.SyntaxError)(nil)
	switch {
	case err == nil: // a valid value has more behind it, as in 12x
		return fmt.Errorf("%w: %.20q is no value", errBadJSON, j.unread())
	case !errors.As(err, &syntax):
		return err
	case strings.Contains(err.Error(), "exceeded max depth"):
		return fmt.Errorf("the nesting is %w of %d levels", ErrLimit, MaxNesting)
	}
	j.at += int(syntax.Offset) - 1
	return fmt.Errorf("%w: %w", errBadJSON, err)
}

// valueEnd returns where the value at the start of text ends if it is valid. If it is not, it stops
// soon after a quote that is out of place.
func valueEnd(text []byte) int {
	if c := text[0]; c != '"' && c != '{' && c != '[' {
		return wordEnd(text, 0)
	}
	for i, depth := 0, 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = closingQuote(text, i)
			if next := skipSpace(text, i+1); depth > 0 && next < len(text) && !followsString(text[next]) {
				return next
			}
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		default:
			continue
		}
		if depth == 0 || depth > MaxNesting {
			return min(i+1, len(text))
		}
	}
	return len(text)
}

func followsString(c byte) bool { return c == ':' || c == ',' || c == '}' || c == ']' }

// closingQuote returns where the string that opens at start closes, or the length of text.
func closingQuote(text []byte, start int) int {
	for i := start + 1; i < len(text); i++ {
		switch text[i] {
		case '"':
			return i
		case '\\':
			i++
		}
	}
	return len(text)
}

// wordEnd returns the end of a number, or of a word such as null.
func wordEnd(text []byte, at int) int {
	for at < len(text) && text[at] > ' ' && text[at] != '"' && !followsString(text[at]) {
		at++
	}
	return at
}

func skipSpace(text []byte, at int) int {
	for at < len(text) && (text[at] == ' ' || text[at] == '\n' || text[at] == '\r' || text[at] == '\t') {
		at++
	}
	return at
}

// unquoted returns a JSON string's contents, or any other value's text.
func unquoted(value json.RawMessage) string {
	if bytes.IndexByte(value, '\\') >= 0 {
		var text string
		if json.Unmarshal(value, &text) == nil {
			return text
		}
	}
	return string(bytes.Trim(value, `"`))
}
