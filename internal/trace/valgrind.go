package trace

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

// Valgrind writes a call as "--PID-- malloc(8)", and once that has returned, " = 0x4A5B040" and a
// line end. Anything can come between the two: an error report, a call that this one makes, another
// thread's call, the program's own output. So a result belongs to the newest call that has none.
type valgrindReader struct {
	*reader
	lines     *lines
	processes map[string]*process
	midLine   []*process // those that have not ended their line, and so go on with no --PID--
	all       []*process
}

type process struct {
	pid      string
	programs int // how many it has run and traced, through exec
	builder  *builder
	waiting  []call
	result   uint64 // the last one
	repeats  bool   // the next result is that one again
	isNewer  bool   // its valgrind has logged the result of a function that is resultInNewer
}

// Valgrind allows 500 threads by default, and each has at most one call under way.
const maxWaiting = 4096

func isValgrind(text []byte) bool {
	if _, _, ok := cutTag(text, '='); ok {
		return true
	}
	_, pid, _ := findTag(text)
	return pid != nil
}

func (r *reader) readValgrind(l *lines) error {
	r.format = Valgrind
	v := &valgrindReader{reader: r, lines: l, processes: map[string]*process{}}
	if err := l.each(v.read); err != nil {
		return err
	}
	for _, p := range v.all {
		v.dropWaiting(p, 0)
	}
	return nil
}

func (v *valgrindReader) read(text []byte) error {
	if pid, message, ok := cutTag(text, '='); ok {
		// The banner comes again when a traced child calls exec, which leaves it a new heap.
		if p := v.processes[string(pid)]; p != nil && bytes.HasPrefix(message, []byte("Command: ")) {
			v.dropWaiting(p, 0)
			p.builder = nil
		}
		if _, pid, _ := findTag(message); pid == nil {
			return nil
		}
	}
	if _, message, ok := cutTag(text, '*'); ok { // what the program or a replaced function prints through valgrind
		if _, pid, _ := findTag(message); pid == nil {
			return nil
		}
	}
	part, pid, rest := findTag(text)
	if err := v.readUntagged(part, pid == nil); err != nil {
		return err
	}
	for pid != nil {
		p, err := v.process(pid)
		if err != nil {
			return err
		}
		part, pid, rest = findTag(rest)
		if err := v.readPart(p, part, pid == nil); err != nil {
			return err
		}
	}
	return nil
}

// readUntagged reads what stands before the first --PID-- of a line.
func (v *valgrindReader) readUntagged(text []byte, endsLine bool) error {
	if len(text) == 0 {
		return nil
	}
	if f, _ := cutCall(text); len(v.midLine) > 0 && (isResult(text) || f != nil) {
		return v.readPart(v.midLine[len(v.midLine)-1], text, endsLine)
	}
	if !v.lines.ended && endsLine {
		return errCutShort
	}
	v.warnSkipped(text)
	return nil
}

var errCutShort = errors.New("the line is cut short")

func (v *valgrindReader) process(pid []byte) (*process, error) {
	p := v.processes[string(pid)]
	if p == nil {
		if len(v.all) == MaxDevices {
			return nil, fmt.Errorf("the number of processes is %w of %d", ErrLimit, MaxDevices)
		}
		p = &process{pid: string(pid)}
		v.processes[p.pid], v.all = p, append(v.all, p)
	}
	return p, nil
}

// readPart reads the calls and the result in one process's part of a line.
func (v *valgrindReader) readPart(p *process, text []byte, endsLine bool) error {
	v.midLine = slices.DeleteFunc(v.midLine, func(q *process) bool { return q == p })
	tagOnly := true
	for text = bytes.TrimSpace(text); !isResult(text); tagOnly = false {
		f, args := cutCall(text)
		if f == nil {
			return v.readRest(p, text, endsLine, tagOnly)
		}
		c, rest, err := f.parse(args)
		if err != nil {
			return fmt.Errorf("%.100q: %w", text, err)
		}
		if err := v.begin(p, c); err != nil {
			return err
		}
		text = bytes.TrimSpace(rest)
	}
	return v.finish(p, bytes.TrimSpace(text[1:]), !tagOnly)
}

// readRest reads what follows the calls of a part: nothing, or a message.
func (v *valgrindReader) readRest(p *process, text []byte, endsLine, tagOnly bool) error {
	if name, args := callName(text); len(args) > 0 && isDigit(args[0]) {
		v.warn("skipped a call of %.40s, which is not a known function", name)
	}
	if !v.lines.ended && endsLine && (tagOnly || len(text) > 0) {
		return errCutShort
	}
	// A message of valgrind's ends the line. Text that directly follows a call may also be the
	// output of another thread or process, and then the result is still to come.
	if len(p.waiting) > 0 && (!endsLine || len(text) > 0) {
		v.midLine = append(v.midLine, p)
	}
	return nil
}

func (v *valgrindReader) begin(p *process, c call) (err error) {
	if p.builder == nil {
		owner := "pid " + p.pid
		if p.programs++; p.programs > 1 {
			owner += fmt.Sprint(", program ", p.programs)
		}
		if p.builder, err = v.newBuilder("cpu", owner); err != nil {
			return err
		}
	}
	if top := len(p.waiting) - 1; top >= 0 {
		switch w := &p.waiting[top]; {
		case w.effect == resizes && c.effect == allocates && w.address == 0 && w.size == c.size:
			p.waiting = p.waiting[:top] // realloc(0x0,N)malloc(N)
		case w.effect == resizes && c.effect == frees && w.address == c.address && w.size == 0:
			w.effect = queries // realloc(P,0)free(P), and then = 0
		case w.silence != cutOff:
			v.dropWaiting(p, top)
		}
	}
	switch {
	case c.overflows:
		p.builder.Failed++
		p.result, p.repeats = 0, c.quirk == resultTwice // where reallocarray logs a result, it is 0
	case c.effect == frees && c.address != 0:
		p.builder.free(c.address)
	case c.effect == allocates || c.effect == resizes || c.effect == queries && c.address != 0:
		if len(p.waiting) == maxWaiting {
			return fmt.Errorf("the number of calls that have no result is %w of %d", ErrLimit, maxWaiting)
		}
		if c.silence == unlogged && p.isNewer {
			c.silence = cutOff
		}
		c.line, p.repeats = v.line, false
		p.waiting = append(p.waiting, c)
	}
	return nil
}

// dropWaiting gives up on the results of all but the first keep waiting calls.
func (v *valgrindReader) dropWaiting(p *process, keep int) {
	line := v.line
	for _, c := range p.waiting[keep:] {
		switch v.line = c.line; {
		case c.silence == refused:
			p.builder.Failed++
		case c.silence == unlogged:
			v.warn("this version of valgrind logs no address for %s, so the block was left out, and its free is unmatched", c.name)
		case c.effect != queries:
			v.warn("%s has no result, as when the log is cut off, and was left out", c.name)
		}
	}
	p.waiting, v.line = p.waiting[:keep], line
}

func isResult(text []byte) bool { return len(text) > 1 && text[0] == '=' && text[1] <= ' ' }

// finish gives a result to the call that waits for it. afterCall is set if a call stands right before it.
func (v *valgrindReader) finish(p *process, word []byte, afterCall bool) error {
	result, ok := parseInteger(word)
	if !ok || !v.lines.ended && len(word) == 1 {
		return fmt.Errorf("the result %.40q is not an address", word)
	}
	if afterCall && len(v.midLine) > 0 {
		v.warn("processes wrote into one line, so their results may be swapped; record with --log-file=NAME.%%p")
	}
	top, repeated := len(p.waiting)-1, result == p.result && (p.repeats || len(p.waiting) == 0)
	if p.result, p.repeats = result, false; repeated || top < 0 {
		if !repeated && result != 0 {
			v.warn("skipped a result that belongs to no call, so its free is unmatched; newer versions of valgrind log valloc so, without its size")
		}
		return nil
	}
	if !v.lines.ended {
		v.warnMaybeCutOff()
	}
	c := p.waiting[top]
	p.waiting, p.repeats, p.isNewer = p.waiting[:top], c.quirk == resultTwice, p.isNewer || c.quirk == resultInNewer
	switch c.effect {
	case allocates:
		return p.builder.alloc(result, c.size, c.align)
	case resizes:
		return p.builder.realloc(c.address, result, c.size)
	}
	return nil
}

// findTag cuts text around its first --PID--. pid is nil if there is none.
func findTag(text []byte) (before, pid, after []byte) {
	for at := 0; ; at++ {
		next := bytes.IndexByte(text[at:], '-')
		if next < 0 {
			return text, nil, nil
		}
		at += next
		if pid, after, ok := cutTag(text[at:], '-'); ok {
			return text[:at], pid, after
		}
	}
}

// cutTag cuts ==PID==, --PID-- or **PID** off the start of text. With --time-stamp, a time comes before the PID.
func cutTag(text []byte, delimiter byte) (pid, rest []byte, ok bool) {
	if len(text) < 5 || text[0] != delimiter || text[1] != delimiter || !isDigit(text[2]) {
		return nil, nil, false
	}
	start, end := 2, 2
	for ; end < len(text) && (isDigit(text[end]) || text[end] == ':' || text[end] == '.' || text[end] == ' '); end++ {
		if !isDigit(text[end]) {
			start = end + 1
		}
	}
	rest = text[end:]
	if start == end || len(rest) < 2 || rest[0] != delimiter || rest[1] != delimiter || len(rest) > 2 && rest[2] > ' ' {
		return nil, nil, false
	}
	return text[start:end], rest[min(3, len(rest)):], true
}
