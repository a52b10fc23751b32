package textline

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func scanAll(s *Scanner) (lines []string) {
	for s.Scan() {
		lines = append(lines, string(s.Bytes()))
	}
	return lines
}

func TestEveryLineEnd(t *testing.T) {
	long := strings.Repeat("x", 600)
	text, want := "a\nb\r\nc\r\r\n\n\r"+long+"\r\nd", []string{"a", "b", "c", "", "", "", long, "d"}
	for _, from := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
		s := NewScanner(from, len(long))
		if got := scanAll(s); !slices.Equal(got, want) || s.Err() != nil || s.Ended() {
			t.Errorf("got %q and %v", got, s.Err())
		}
	}
}

func TestALineOverTheLimit(t *testing.T) {
	for _, end := range []string{"", "\n", "\r", "\r\n", "xxxxxxxx"} {
		s := NewScanner(strings.NewReader("abc\nabcd"+end), 3)
		if got := scanAll(s); len(got) != 1 || !errors.Is(s.Err(), ErrLong) {
			t.Errorf("before %q: got %q and %v", end, got, s.Err())
		}
	}
}

func TestOnlyARecordEndsAnIdleStretch(t *testing.T) {
	for _, idle := range []struct{ lines, bytes int }{{lines: MaxIdleLines}, {bytes: MaxIdleBytes}} {
		for _, found := range []bool{false, true} {
			s := NewScanner(strings.NewReader("\n\n\n"), 3)
			s.idleLines, s.idleBytes = idle.lines, idle.bytes
			if s.Scan() && found {
				s.FoundRecord()
			}
			if scanAll(s); errors.Is(s.Err(), ErrIdle) == found {
				t.Errorf("after %+v, with a record %v: got %v", idle, found, s.Err())
			}
		}
	}
}
