package trace

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"maps"
	"math/bits"
	"regexp"
	"slices"

	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/script"
)

var scriptStart = regexp.MustCompile(`(?i)^allocheck\s+\d+\s*(#|$)`)

func isScript(text []byte) bool { return scriptStart.Match(text) }

// readScript reads what props.Record writes. The names stand in for addresses.
func (r *reader) readScript(l *lines) error {
	r.format, r.warnings = Script, nil // what comes before is comments
	first := r.line
	source := &scriptSource{lines: l, unread: append(bytes.Clone(l.text), '\n')}
	steps, err := script.ParseSteps("", source)
	if bad := (*script.Error)(nil); errors.As(err, &bad) {
		r.line = first + bad.Line - 1
		return bad.Err
	}
	if !l.ended {
		r.line = 0
		r.warnMaybeCutOff()
	}
	builder, err := r.newBuilder("cpu", "")
	if err != nil {
		return err
	}
	builder.Failed, r.line = source.refusals, 0
	allocates := false
	for step := range steps {
		r.line++
		if err := builder.readStep(step); err != nil {
			r.line = 0
			return err
		}
		allocates = allocates || step.Op == blockdef.Alloc || step.Op == blockdef.Aligned || step.Op == blockdef.AllocAt
	}
	if !allocates {
		r.builders = nil
	}
	return nil
}

func (b *builder) readStep(s script.Step) error {
	name := uint64(s.Name) + 1 // 0 is a name, and no address
	switch s.Op {
	case blockdef.Alloc, blockdef.AllocAt: // a trace leaves the place to the allocator
		return b.alloc(name, s.Args[0], 0)
	case blockdef.Aligned:
		if bits.OnesCount64(s.Args[1]) == 1 {
			return b.alloc(name, s.Args[0], s.Args[1])
		}
		b.Failed++
	case blockdef.Realloc, blockdef.ReallocAligned:
		return b.realloc(name, name, s.Args[0])
	case blockdef.Free:
		b.free(name)
	case blockdef.Reset:
		for _, name := range slices.Sorted(maps.Keys(b.at)) {
			b.free(name)
		}
		b.at = map[uint64]uint32{} // ranging over an emptied map costs what it did when full
	case commondef.Validate, commondef.Close:
	default:
		b.r.warn("skipped %s, which is no request for memory", s.Op)
	}
	return nil
}

// Refused is the comment with which a recorded script marks a request that was refused.
const Refused = "# refused"

// A scriptSource gives the lines back as text, with the refused requests blanked.
type scriptSource struct {
	lines    *lines
	line     []byte
	unread   []byte // of it
	refusals int64
}

func (s *scriptSource) Read(p []byte) (int, error) {
	if len(s.unread) == 0 {
		if !s.lines.next() {
			return 0, cmp.Or(s.lines.err(), io.EOF)
		}
		s.lines.scanner.FoundRecord() // the script's parser has the same limit
		text := s.lines.text
		if bytes.HasSuffix(text, []byte(Refused)) {
			text = nil
			s.refusals++
		}
		s.line = append(append(s.line[:0], text...), '\n')
		s.unread = s.line
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}
