package trace

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// PyTorch's profiler writes a Chrome trace: an array of events, bare or as the traceEvents of an object.
type profileReader struct {
	*reader
	text    *jsonText
	decoder *eventDecoder
	idle    int // values since the last memory event
	heaps   map[profileKey]*profileHeap
}

func (r *reader) readProfile(text io.Reader) error {
	r.format = Profiler
	p := &profileReader{reader: r, text: &jsonText{from: text}, decoder: newEventDecoder(), heaps: map[profileKey]*profileHeap{}}
	err := p.readDocument()
	p.line = p.text.line()
	if errors.Is(err, io.ErrUnexpectedEOF) {
		if len(p.heaps) == 0 {
			return errors.New("the JSON is cut off before any [memory] event")
		}
		p.warn("the JSON is cut off; the events before are used, but as they are not in order of time, any part of the run may be missing")
	} else if err != nil {
		return err
	}
	return p.build()
}

func (p *profileReader) readDocument() error {
	open, err := p.text.take("[{")
	if err != nil {
		return err
	}
	if open == '[' {
		err = p.text.each(']', p.readEvent)
	} else {
		err = p.readMembers()
	}
	if err != nil {
		return err
	}
	if _, err = p.text.peek(); err == nil {
		return errors.New("there is more after the end of the JSON; give each trace in a file of its own")
	} else if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return err
}

func (p *profileReader) readMembers() error {
	found := false
	err := p.text.each('}', func() error {
		key, err := p.readKey()
		if err != nil {
			return err
		}
		if key != "traceEvents" {
			_, err = p.readValue('}', json.Valid)
			return err
		}
		found = true
		if _, err := p.text.take("["); errors.Is(err, errBadJSON) {
			return errors.New("traceEvents is not an array")
		} else if err != nil {
			return err
		}
		return p.text.each(']', p.readEvent)
	})
	if err != nil || found {
		return err
	}
	return fmt.Errorf("%w: it is JSON without the traceEvents of export_chrome_trace", ErrFormat)
}

func (p *profileReader) readKey() (string, error) {
	value, _, err := p.text.peekValue(json.Valid)
	switch {
	case err != nil:
		return "", err
	case value == nil:
		return "", p.text.explain()
	case value[0] != '"':
		return "", fmt.Errorf("%w: the key %.20q is no string", errBadJSON, value)
	}
	key := unquoted(value)
	p.text.at += len(value)
	_, err = p.text.take(":")
	return key, err
}

// readValue reads the next value of the array or object that closing ends. It reports false for one
// that is not valid, and that it has skipped.
func (p *profileReader) readValue(closing byte, valid func([]byte) bool) (bool, error) {
	if p.idle++; p.idle > maxIdle {
		return false, fmt.Errorf("the number of values in a row that are no [memory] event is %w of %d", ErrLimit, maxIdle)
	}
	value, next, err := p.text.peekValue(valid)
	if err != nil {
		return false, err
	}
	// The start of a value may be valid alone, as with the name print("}").
	if value == nil || next != ',' && next != closing && next != 0 {
		p.line = p.text.line()
		skipped, cut, err := p.text.skipUnescaped(closing == ']')
		switch {
		case skipped:
			p.warn("skipped a value that is not valid JSON, as when PyTorch does not escape a name; it is no [memory] event")
			return false, nil
		case cut:
			return false, io.ErrUnexpectedEOF
		case err != nil && !errors.Is(err, ErrLimit): // at a limit, the mistake says more
			return false, err
		case value == nil:
			return false, p.text.explain()
		}
	}
	p.text.at += len(value)
	return true, nil
}

func (p *profileReader) readEvent() error {
	var e *profileEvent
	read, err := p.readValue(']', func(text []byte) (valid bool) {
		e, valid = p.decoder.decode(text)
		return valid
	})
	if !read || e == nil {
		return err
	}
	p.line = p.text.line()
	if name := strings.TrimSpace(unquoted(e.Name)); name == "[memory]" || name == "[OutOfMemory]" {
		if name == "[memory]" {
			p.idle = 0
		}
		if err := p.add(e, name != "[memory]"); err != nil {
			return fmt.Errorf("the %s event that ends here: %w", name, err)
		}
	} else if len(e.Args.Bytes) > 0 && len(e.Args.Type) > 0 {
		p.warn("skipped an event that has Bytes and a Device Type, because its name is %.40q and not [memory]", name)
	}
	return nil
}
