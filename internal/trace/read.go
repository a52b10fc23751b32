package trace

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadFile reads the trace at path.
func ReadFile(ctx context.Context, path string) (*Trace, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }() // it was only read
	return Read(ctx, path, f)
}

// Read reads a trace in any of the formats, gzipped or not. Errors name it as file.
func Read(ctx context.Context, file string, from io.Reader) (*Trace, error) {
	r := new(reader)
	if err := r.read(ctx, from); err != nil {
		return nil, &Error{File: file, Line: r.line, Err: err}
	}
	return &Trace{Format: r.format, Devices: r.devices(), Warnings: r.warningTexts()}, nil
}

// A reader holds the state that the readers of all formats share.
type reader struct {
	format   Format
	input    *input
	line     int // the current one
	events   int
	builders []*builder
	warnings []warning
}

var (
	// Protocols 2 to 5 say so. The older ones open a dict or a list, or name a function.
	pickleStart = regexp.MustCompile(`^(\([dl]p\d+\n|[}\]]q[\x00\x01]|c[\w.]+\n[\w.]+\n(\(|p\d+\n|q\x00))`)
	jsonStart   = regexp.MustCompile(`^\s*(\{\s*("|\}|$)|\[\s*([\[\]{]|$))`)
)

func (r *reader) read(ctx context.Context, from io.Reader) (err error) {
	if r.input, err = openInput(ctx, from); err != nil {
		return err
	}
	if err := r.readAnyFormat(bufio.NewReaderSize(r.input, bufferBytes)); err != nil {
		return err
	}
	r.line = 0
	if r.input.cut {
		r.warn("the gzip stream is cut off; what came before is used")
	}
	if len(r.builders) == 0 {
		return fmt.Errorf("%w: %s", ErrEmpty, howToRecord[r.format])
	}
	return nil
}

var howToRecord = map[Format]string{
	Mtrace:    "mtrace logs only the calls made after mtrace() was called",
	Valgrind:  "run valgrind with --trace-malloc=yes",
	Lifetimes: "there are no rows under the header",
	Profiler:  "there is no event named [memory]; profile with profile_memory=True",
	Snapshot:  "call torch.cuda.memory._record_memory_history() before the work to be traced",
	Script:    "the script has no alloc",
}

func (r *reader) readAnyFormat(raw *bufio.Reader) error {
	const enough = 4096
	head, err := peek(raw, enough)
	if err != nil {
		return err
	}
	if len(head) > 1 && head[0] == opProto && head[1] <= newestProtocol || pickleStart.Match(head) {
		return r.readSnapshot(raw)
	}
	if name := archiveName(head); name != "" {
		return fmt.Errorf("%w: it is %s, so unpack it first", ErrFormat, name)
	}
	text := bufio.NewReaderSize(transform.NewReader(raw, unicode.BOMOverride(transform.Nop)), bufferBytes)
	if head, err = peek(text, enough); err != nil {
		return err
	}
	if jsonStart.Match(head) {
		return r.readProfile(text)
	}
	if bytes.Count(head, []byte{0}) > len(head)/8 {
		return fmt.Errorf("%w: it is binary, or UTF-16 without a byte-order mark, or UTF-32; save text as UTF-8", ErrFormat)
	}
	return r.readText(newLines(r, text))
}

// readText finds the first line that belongs to a format, and reads from there.
func (r *reader) readText(l *lines) error {
	var headerErr error // why the last line that looked like a header was none
	headerErrLine := 0
	var headers headerFinder
	for passed := 0; l.next(); passed += len(l.text) + 1 {
		switch {
		case passed > MaxPreambleBytes:
			return fmt.Errorf("%w: the text before any record is %w of %d MiB", ErrFormat, ErrLimit, MaxPreambleBytes>>20)
		case len(l.text) == 0:
			continue
		case isValgrind(l.text):
			return r.readValgrind(l)
		case isMtrace(l.text):
			return r.readMtrace(l)
		case isScript(l.text):
			return r.readScript(l)
		}
		h, err := headers.find(l.raw) // a tab at its start is an empty cell
		if h != nil {
			return r.readLifetimes(l, h)
		}
		if err != nil {
			headerErr, headerErrLine = err, r.line
		}
		r.warnSkipped(l.text)
	}
	if err := l.err(); err != nil {
		return err
	}
	if r.line = headerErrLine; headerErr != nil {
		return headerErr
	}
	if len(r.warnings) == 0 {
		return fmt.Errorf("%w: the file is empty (glibc 2.34 and later write an mtrace only with libc_malloc_debug.so preloaded)", ErrEmpty)
	}
	return fmt.Errorf("%w: glibc mtrace, valgrind --trace-malloc=yes, CSV with the header id,lower,upper,size, "+
		"PyTorch profiler JSON, or a PyTorch memory snapshot", ErrFormat)
}

// devices names a device after its process only where several processes have one of that name.
func (r *reader) devices() []*Device {
	owners := map[string]int{}
	for _, b := range r.builders {
		owners[b.Name]++
	}
	devices := make([]*Device, len(r.builders))
	for i, b := range r.builders {
		if devices[i] = b.Device; owners[b.Name] > 1 {
			b.Name += " (" + b.owner + ")"
		}
	}
	return devices
}
