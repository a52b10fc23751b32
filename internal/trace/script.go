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
	s, err := script.Parse("", source)
	if bad := (*script.Error)(nil); errors.As(err, &bad) {
		r.line = first + bad.Line - 1
		return bad.Err
	}
	if !l.ended {
		r.line = 0
		r.warnMaybeCutOff()
	}
	if !slices.ContainsFunc(s.Steps, func(s script.Step) bool { return s.Op == blockdef.Alloc || s.Op == blockdef.Aligned }) {
		return err
	}
	builder, err := r.newBuilder("cpu", "")
	if err == nil {
		builder.Failed = source.refusals
	}
	for i := 0; i < len(s.Steps) && err == nil; i++ {
		r.line = i + 1
		err = builder.readStep(s.Steps[i])
	}
	r.line = 0
	return err
}

func (b *builder) readStep(s script.Step) error {
	name := uint64(s.Name) + 1 // 0 is a name, and no address
	switch s.Op {
	case blockdef.Alloc:
		return b.alloc(name, s.Args[0], 0)
	case blockdef.Aligned:
		if bits.OnesCount64(s.Args[1]) == 1 {
			return b.alloc(name, s.Args[0], s.Args[1])
		}
		b.Failed++
	case blockdef.Realloc:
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
	unread   []byte
	refusals int64
}

func (s *scriptSource) Read(p []byte) (int, error) {
	if len(s.unread) == 0 {
		if !s.lines.next() {
			return 0, cmp.Or(s.lines.err(), io.EOF)
		}
		text := s.lines.text
		if bytes.HasSuffix(text, []byte(Refused)) {
			text = nil
			s.refusals++
		}
		s.unread = append(slices.Clip(text), '\n')
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}
