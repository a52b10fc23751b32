package trace

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
)

const bufferBytes = 1 << 16

// An input is the file's bytes, unpacked. Its first error is its last.
type input struct {
	from     io.Reader
	packed   *meter // nil unless it is gzipped
	unpacked int64
	cut      bool // the gzip stream ended early, which reads as the end of the file
	err      error
}

// A meter counts the bytes of the file, and ends the reading with its context.
type meter struct {
	ctx  context.Context
	from io.Reader
	n    int64
}

func (m *meter) Read(p []byte) (int, error) {
	if m.ctx.Err() != nil {
		return 0, context.Cause(m.ctx)
	}
	n, err := m.from.Read(p)
	m.n += int64(n)
	return n, err
}

func openInput(ctx context.Context, from io.Reader) (*input, error) {
	file := &meter{ctx: ctx, from: from}
	raw := bufio.NewReader(file)
	magic, err := peek(raw, 2)
	if err != nil || string(magic) != "\x1f\x8b" {
		return &input{from: raw}, err
	}
	unpacker, err := gzip.NewReader(raw)
	if err != nil {
		return nil, fmt.Errorf("unpacking: %w", err)
	}
	return &input{from: unpacker, packed: file}, nil
}

func (in *input) Read(p []byte) (n int, _ error) {
	if in.err == nil {
		if n, in.err = in.from.Read(p); in.packed != nil {
			in.err = in.checkUnpacking(n, in.err)
		}
	}
	return n, in.err
}

func (in *input) checkUnpacking(n int, err error) error {
	const anyRatioBytes = 64 << 20
	switch in.unpacked += int64(n); {
	case in.unpacked > MaxUnpackedBytes:
		return fmt.Errorf("the unpacked size is %w of %d GiB; unpack it yourself if it is real", ErrLimit, MaxUnpackedBytes>>30)
	case in.unpacked > max(anyRatioBytes, MaxUnpackRatio*in.packed.n):
		return fmt.Errorf("the unpacked size is %w of %d times the packed size; unpack it yourself if it is real", ErrLimit, MaxUnpackRatio)
	case errors.Is(err, io.ErrUnexpectedEOF):
		in.cut = true
		return io.EOF
	case err == nil || errors.Is(err, io.EOF):
		return err
	}
	return fmt.Errorf("unpacking: %w", err)
}

// failure returns what ended the input, unless that was its end.
func (in *input) failure() error {
	if errors.Is(in.err, io.EOF) {
		return nil
	}
	return in.err
}

// peek returns the first n bytes, or all that there are.
func peek(r *bufio.Reader, n int) ([]byte, error) {
	head, err := r.Peek(n)
	if errors.Is(err, io.EOF) {
		return head, nil
	}
	return head, err
}

func archiveName(head []byte) string {
	for _, a := range []struct {
		at          int
		magic, name string
	}{
		{0, "\x1f\x8b", "gzipped twice"}, {0, "PK\x03\x04", "a zip archive"}, {0, "\x28\xb5\x2f\xfd", "packed with zstd"},
		{0, "\xfd7zXZ", "packed with xz"}, {4, "1AY&SY", "packed with bzip2"}, {257, "ustar", "a tar archive"},
	} {
		if bytes.HasPrefix(head[min(a.at, len(head)):], []byte(a.magic)) {
			return a.name
		}
	}
	return ""
}

// lines reads text whose lines end in LF, CRLF or CR.
type lines struct {
	raw   []byte // the line in hand
	text  []byte // the same, without the space around it
	ended bool   // false for a last line that has text and no line end

	r        *reading
	scanner  *bufio.Scanner
	searched int // bytes of the next line that are known to hold no line end
}

func newLines(r *reading, text io.Reader) *lines {
	l := &lines{r: r, scanner: bufio.NewScanner(text)}
	l.scanner.Buffer(make([]byte, bufferBytes), MaxLineBytes+len("\r\n"))
	l.scanner.Split(l.split)
	return l
}

func (l *lines) split(data []byte, atEOF bool) (int, []byte, error) {
	// Searching a short stretch at a time keeps a file that has only CRs from being quadratic.
	const stretch = 256
	from := l.searched
	for l.searched = 0; from < len(data); from += stretch {
		part := data[from:min(from+stretch, len(data))]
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
		l.r.cutOff()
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

// each calls read for the line in hand and every later one, but for the blank ones. A last line
// that has no line end may be cut off, so a mistake in it is only a warning.
func (l *lines) each(read func(text []byte) error) error {
	for more := true; more; more = l.next() {
		if len(l.text) == 0 {
			continue
		}
		if err := read(l.text); err != nil && (l.ended || errors.Is(err, ErrLimit)) {
			return err
		} else if err != nil {
			l.r.cutOff()
		}
	}
	return l.err()
}

func (r *reading) cutOff() { r.warn("the last line is cut off, and was left out") }

func (r *reading) maybeCutOff() {
	r.warn("the last line has no line end, so it may be cut off; it was used as it stands")
}
