package trace

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// PyTorch's profiler writes a Chrome trace: an array of events, bare or as the traceEvents of an object.
type profileReader struct {
	*reader
	source  *jsonSource
	decoder *json.Decoder
	event   profileEvent
	heaps   map[profileKey]*profileHeap
}

// A jsonSource counts lines for a json.Decoder, and keeps it from buffering without end.
type jsonSource struct {
	from    io.Reader
	lines   int
	pending int // bytes since the last whole value
}

func (s *jsonSource) Read(p []byte) (int, error) {
	// The decoder's unread bytes are counted again for each memory event, so they must be few.
	const most = 4096
	if s.pending > MaxValueBytes {
		return 0, fmt.Errorf("one JSON value is %w of %d MiB", ErrLimit, MaxValueBytes>>20)
	}
	// The decoder scans space again after each read, so longer values get longer reads.
	n, err := s.from.Read(p[:min(len(p), max(most, s.pending))])
	s.lines += bytes.Count(p[:n], []byte("\n"))
	s.pending += n
	return n, err
}

func (r *reader) readProfile(text io.Reader) error {
	r.format = Profiler
	p := &profileReader{reader: r, source: &jsonSource{from: fullReader{text}}, heaps: map[profileKey]*profileHeap{}}
	p.decoder = json.NewDecoder(p.source)
	err := p.readDocument()
	p.locate()
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		if len(p.heaps) == 0 {
			return errors.New("the JSON is cut off before any [memory] event")
		}
		p.warn("the JSON is cut off; the events before are used, but as they are not in order of time, any part of the run may be missing")
	} else if err != nil {
		return p.explain(err)
	}
	return p.build()
}

// A fullReader fills what it is given, however little its source has at a time.
type fullReader struct{ from io.Reader }

func (f fullReader) Read(p []byte) (int, error) {
	n, err := io.ReadFull(f.from, p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return n, err
}

func (p *profileReader) explain(err error) error {
	if syntax := (*json.SyntaxError)(nil); !errors.As(err, &syntax) {
		return err
	}
	if strings.Contains(err.Error(), "exceeded max depth") {
		return fmt.Errorf("the nesting is %w of %d levels", ErrLimit, MaxNesting)
	}
	// The decoder stands before the value that holds the mistake, and its offset is not the file's.
	unread, _ := io.ReadAll(p.decoder.Buffered()) // it cannot fail
	at := len(unread) - len(bytes.TrimLeft(unread, " \t\r\n"))
	if again := (*json.SyntaxError)(nil); errors.As(json.Unmarshal(unread, new(json.RawMessage)), &again) && again.Error() == err.Error() {
		at = int(again.Offset) - 1
	}
	p.line += bytes.Count(unread[:at], []byte("\n"))
	return fmt.Errorf("bad JSON: %w", err)
}

// locate sets the current line to the one that the decoder has reached.
func (p *profileReader) locate() {
	var unread lineCounter
	_, _ = io.Copy(&unread, p.decoder.Buffered()) // neither side can fail
	p.line = 1 + p.source.lines - int(unread)
}

type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

func (p *profileReader) readDocument() error {
	open, err := p.decoder.Token()
	if err != nil {
		return err
	}
	if open == json.Delim('[') {
		err = p.readEvents()
	} else {
		err = p.readMembers()
	}
	if err != nil {
		return err
	}
	if _, err := p.decoder.Token(); !errors.Is(err, io.EOF) {
		return cmp.Or(p.input.failure(), errors.New("there is more after the end of the JSON; give each trace in a file of its own"))
	}
	return nil
}

func (p *profileReader) readMembers() error {
	found := false
	for p.decoder.More() {
		key, err := p.decoder.Token()
		if err != nil {
			return err
		}
		p.source.pending = 0
		if key != "traceEvents" {
			err = p.decoder.Decode(new(json.RawMessage))
		} else if found, err = true, p.expectArray(); err == nil {
			err = p.readEvents()
		}
		if err != nil {
			return err
		}
	}
	if _, err := p.decoder.Token(); err != nil || found {
		return err
	}
	return fmt.Errorf("%w: it is JSON without the traceEvents of export_chrome_trace", ErrFormat)
}

func (p *profileReader) expectArray() error {
	open, err := p.decoder.Token()
	if err == nil && open != json.Delim('[') {
		return errors.New("traceEvents is not an array")
	}
	return err
}

// readEvents reads an array whose [ has been read.
func (p *profileReader) readEvents() error {
	for p.decoder.More() {
		p.source.pending = 0
		e := &p.event
		for _, field := range []*json.RawMessage{&e.Name, &e.Time, &e.Pid, &e.Args.Type, &e.Args.ID, &e.Args.Addr, &e.Args.Bytes} {
			*field = (*field)[:0]
		}
		// A value of the wrong type leaves its fields empty, which matters only in a memory event.
		if err, mistyped := p.decoder.Decode(e), (*json.UnmarshalTypeError)(nil); err != nil && !errors.As(err, &mistyped) {
			return err
		}
		if name := strings.TrimSpace(unquoted(e.Name)); name == "[memory]" || name == "[OutOfMemory]" {
			p.locate()
			if err := p.add(e, name != "[memory]"); err != nil {
				return fmt.Errorf("the %s event that ends here: %w", name, err)
			}
		} else if len(e.Args.Bytes) > 0 && len(e.Args.Type) > 0 {
			p.locate()
			p.warn("skipped an event that has Bytes and a Device Type, because its name is %.40q and not [memory]", name)
		}
	}
	_, err := p.decoder.Token()
	return err
}

// unquoted returns a JSON string's contents, or any other value's text.
func unquoted(value json.RawMessage) string {
	var text string
	if !bytes.ContainsRune(value, '\\') || json.Unmarshal(value, &text) != nil {
		return string(bytes.Trim(value, `"`))
	}
	return text
}
