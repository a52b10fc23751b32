package trace

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/allocheck/allocheck/internal/base/textline"
)

const (
	bufferBytes = 1 << 16
	startBytes  = 16 << 20
	maxIdle     = textline.MaxIdleLines // JSON values or opcodes in a row that add nothing to the trace
)

// An input is the file's bytes, unpacked. After an error, every Read returns that error.
type input struct {
	from     io.Reader
	packed   *countingReader // nil unless it is gzipped
	start    []byte          // of the file, if it is gzipped
	unpacked int64
	held     [][]byte // unpacked, and not yet read
	cut      bool     // the gzip stream ended early, which reads as the end of the file
	err      error
}

// A countingReader counts the bytes of the file, and fails once its context has ended.
type countingReader struct {
	ctx  context.Context
	from io.Reader
	n    int64
}

func (m *countingReader) Read(p []byte) (int, error) {
	if m.ctx.Err() != nil {
		return 0, context.Cause(m.ctx)
	}
	n, err := m.from.Read(p)
	m.n += int64(n)
	return n, err
}

func openInput(ctx context.Context, from io.Reader) (*input, error) {
	raw := bufio.NewReader(&countingReader{ctx: ctx, from: from})
	magic, err := peek(raw, 2)
	if err != nil || string(magic) != "\x1f\x8b" {
		return &input{from: raw}, err
	}
	start, err := io.ReadAll(io.LimitReader(raw, startBytes))
	if err != nil {
		return nil, err
	}
	packed := &countingReader{ctx: ctx, from: io.MultiReader(bytes.NewReader(start), raw)}
	unpacker, err := gzip.NewReader(packed)
	if err != nil {
		return nil, fmt.Errorf("unpacking: %w", err)
	}
	return &input{from: unpacker, packed: packed, start: start}, nil
}

// hasMoreLines reports whether the start of a gzipped file alone holds more than so many lines. A small file
// may hold minutes of parsing, and counting is far quicker.
func (in *input) hasMoreLines(than int) bool {
	if in.packed == nil {
		return false
	}
	unpacker, err := gzip.NewReader(&countingReader{ctx: in.packed.ctx, from: bytes.NewReader(in.start)})
	text, chunk := io.LimitReader(unpacker, MaxUnpackRatio*int64(len(in.start))), make([]byte, bufferBytes)
	for n := 0; err == nil && than >= 0; than -= bytes.Count(chunk[:n], []byte{'\n'}) {
		n, err = text.Read(chunk) // the parser will come to any error, and report it
	}
	return than < 0
}

func (in *input) Read(p []byte) (int, error) {
	if len(in.held) == 0 {
		in.holdWhileOverRatio()
	}
	if len(in.held) == 0 {
		n := in.read(p)
		return n, in.err
	}
	n := copy(p, in.held[0])
	if in.held[0] = in.held[0][n:]; len(in.held[0]) == 0 {
		in.held = slices.Delete(in.held, 0, 1)
	}
	return n, nil
}

func (in *input) read(p []byte) (n int) {
	if in.err == nil {
		if n, in.err = in.from.Read(p); in.packed != nil {
			in.err = in.checkUnpacking(n, in.err)
		}
	}
	return n
}

// holdWhileOverRatio unpacks ahead until it is known whether the ratio is allowed. That costs far less
// than to parse the text and then refuse it.
func (in *input) holdWhileOverRatio() {
	var chunk []byte
	for in.err == nil && in.overRatio() {
		chunk = slices.Grow(chunk[:0], bufferBytes)[:bufferBytes]
		if n := in.read(chunk); errors.Is(in.err, ErrLimit) {
			in.held = nil
		} else if n > 0 {
			in.held = append(in.held, bytes.Clone(chunk[:n]))
		}
	}
}

func (in *input) overRatio() bool {
	return in.packed != nil && in.unpacked > MaxUnpackRatio*in.packed.n
}

func (in *input) checkUnpacking(n int, err error) error {
	const anyRatioBytes = 64 << 20
	switch in.unpacked += int64(n); {
	case in.unpacked > MaxUnpackedBytes:
		return fmt.Errorf("the unpacked size is %w of %d GiB; unpack it yourself if it is real", ErrLimit, MaxUnpackedBytes>>30)
	case in.unpacked > anyRatioBytes && in.overRatio():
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
