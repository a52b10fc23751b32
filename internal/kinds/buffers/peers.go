package buffers

import (
	"errors"
	"io"

	"github.com/allocheck/allocheck/internal/kinds/buffers/bufferdef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The reader that ReadFrom is given, and the writer for WriteTo.

var errBroken = errors.New("broken")

// mostIdleCalls is how many calls in a row may move nothing before the caller is taken to loop for ever.
// To say so at once is far cheaper than a hang, which also keeps a core busy for good.
const mostIdleCalls = 100_000

// A habit is something that io.Reader allows. The argument HOW of a step is a set of them.
type habit uint64

const (
	endsWithBytes habit = 1 << iota // the last bytes come together with the error that ends them
	breaks                          // that error is not io.EOF
	pauses                          // it returns 0, nil before each piece
	scribbles                       // it writes over the rest of p

	allHabits = 2*scribbles - 1
)

// habits returns those that a reader may have.
func (p *Promises) habits() habit {
	if p.StickyErrors {
		return allHabits &^ breaks
	}
	return allHabits
}

// noLimit is the room of a writer that never fails. It is more than any buffer is given to hold.
const noLimit = 2 * mostHeld

// arguments returns those of a step, but for a limit on a writer that may not fail.
func (p *Promises) arguments(op script.Op, args machine.Limits) machine.Limits {
	if op == bufferdef.WriteTo && p.StickyErrors {
		args[0] = noLimit
	}
	return args
}

func (h habit) String() (text string) {
	for i, says := range [...]string{", the last with the end", ", then an error", ", with pauses", ", scribbling"} {
		if h&(1<<i) != 0 {
			text += says
		}
	}
	return text
}

// A source is an io.Reader of some bytes, in pieces.
type source struct {
	data   []byte
	piece  int // above 0
	habits habit

	gave   int
	calls  int
	idle   int  // calls in a row that gave nothing
	paused bool // before the piece in hand
	ended  bool // it has returned its error
}

func (s *source) Read(p []byte) (n int, err error) {
	if s.calls++; s.gave < len(s.data) && s.gave%s.piece == 0 && s.habits&pauses != 0 && !s.paused {
		s.paused = true
	} else if n = copy(p, s.data[s.gave:min(s.gave-s.gave%s.piece+s.piece, len(s.data))]); n > 0 {
		s.gave, s.idle, s.paused = s.gave+n, 0, false
	}
	if s.habits&scribbles != 0 { // on both ends only, since p may be long and the pieces short
		const reach = 256
		fillWithJunk(p[n:min(n+reach, len(p))])
		fillWithJunk(p[max(len(p)-reach, n):])
	}
	if s.idle++; s.idle > mostIdleCalls {
		panic(queuedef.RuleError.Broke("ReadFrom never ends: it has called Read %d times in a row, with no room or after the end", mostIdleCalls))
	}
	if s.gave < len(s.data) || n > 0 && s.habits&endsWithBytes == 0 {
		return n, nil
	}
	if s.ended = true; s.habits&breaks != 0 {
		return n, errBroken
	}
	return n, io.EOF
}

// broke reports whether the source has returned an error other than io.EOF.
func (s *source) broke() bool { return s.ended && s.habits&breaks != 0 }

// A sink is an io.Writer that takes so many bytes, and then fails.
type sink struct {
	limit int

	took  []byte
	calls int
	idle  int  // calls in a row that took nothing
	broke bool // it has returned its error
}

func (s *sink) Write(p []byte) (int, error) {
	s.calls++
	n := min(len(p), s.limit-len(s.took))
	if s.took, s.idle = append(s.took, p[:n]...), s.idle+1; n > 0 {
		s.idle = 0
	}
	if s.idle > mostIdleCalls {
		panic(queuedef.RuleError.Broke("WriteTo never ends: it has called Write %d times in a row, with no bytes or after an error", mostIdleCalls))
	}
	if n < len(p) {
		s.broke = true
		return n, errBroken
	}
	return n, nil
}
