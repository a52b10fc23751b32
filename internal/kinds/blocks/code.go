package blocks

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/allocheck/allocheck/internal/gocode"
	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A failure as plain Go: the statements for the steps. code_conditions.go has what shows each violation.

// A codeWriter writes one failure.
type codeWriter struct {
	*gocode.Writer
	*target
	instance string // its variable
	sizes    map[script.Name]uint64
	live     []script.Name // it may include blocks that an action has reset
}

// WriteCode is that of gocode.Target.
func (t *target) WriteCode(w *gocode.Writer) {
	c := &codeWriter{Writer: w, target: t, instance: "ranges", sizes: map[script.Name]uint64{}}
	if t.heap {
		c.instance = "heap"
	}
	if t.promises.Timed {
		c.writeNeedOfBubble()
	}
	w.Open(c.instance)
	c.writeHelpers()
	c.writeKept()
	for i, s := range w.Steps() {
		last := i == len(w.Script.Steps)-1
		if t.promises.Timed && s.Op != commondef.Wait {
			w.Prepare("", "synctest.Wait()")
		}
		switch {
		case last && w.Violation.CallsAgo > 0:
		case s.Op == blockdef.Repeat:
			c.writeRepeat(s.Args[0], s.Args[1], last)
		case s.Op == commondef.Wait:
			w.Line("time.Sleep(%s)", durationCode(time.Duration(s.Args[0])))
		case s.Op == commondef.Collect:
			c.writeCollect()
		default:
			c.writeStep(madeStep{s, w.Outcome(i) == machine.Refused}, last)
		}
	}
	if t.promises.Timed {
		w.Line("synctest.Wait()")
	}
}

func (c *codeWriter) writeHelpers() {
	action.WriteHelper(c.Writer, c.instance)
	c.Helper("address", `func(b []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(b)))) }`)
	c.Helper("overlap", `func(x, y []byte) bool {
	return address(x) < address(y)+uint64(len(y)) && address(y) < address(x)+uint64(len(x))
}`)
	c.Helper("inside", `func(b, memory []byte) bool {
	return address(b) >= address(memory) && address(b)+uint64(len(b)) <= address(memory)+uint64(len(memory))
}`)
	c.Helper("written", "0")
	c.Helper("fill", `func(b []byte) []byte { // and return a copy
	for i := range b {
		b[i] = byte(1 + written%251)
		written++
	}
	return bytes.Clone(b)
}`)
	if full := c.promises.Full; full != nil { // the code has no name for the error, so it goes by the text
		c.Helper("isFull", fmt.Sprintf(`func(err error) bool {
	for ; err != nil; err = errors.Unwrap(err) {
		if err.Error() == %q {
			return true
		}
		if _, joined := err.(interface{ Unwrap() []error }); joined {
			return strings.Contains(err.Error(), %[1]q)
		}
	}
	return false
}`, full.Error()))
	}
}

// writeKept makes room for the blocks that outlast a round of a loop.
func (c *codeWriter) writeKept() {
	if c.heap {
		c.Keep(gocode.Var, "make([][]byte, %d)")
	} else if c.Keep(gocode.Var, "handles(ranges.Alloc, %d)") { // the code has no name for the type of a handle
		c.Declare("func handles[H any](_ func(uint64) (H, error), n int) []H { return make([]H, n) }")
	}
}

// history returns the steps that a repeat can reach back to.
func (c *codeWriter) history() []madeStep {
	var history []madeStep
	for m := range c.Earlier() {
		if op := m.Step.Op; op != blockdef.Repeat && op != commondef.Wait && op != commondef.Collect && !asksHuge(op) {
			history = append(history, madeStep{m.Step, m.Outcome == machine.Refused})
		}
		if len(history) == longestHistory {
			break
		}
	}
	slices.Reverse(history)
	return history
}

func (c *codeWriter) writeStep(s madeStep, last bool) {
	switch {
	case s.Op == commondef.Race:
		c.writeRace(s.Args[0], s.Args[2])
	case s.Op == commondef.Action, s.Op == commondef.Validate, s.Op == commondef.Close:
		action.WriteStep(c.Writer, c.instance, s.Step)
		if s.Op == commondef.Action && !last && c.sizes[c.blamed()] > 0 {
			c.keepOffset(c.blamed())
		}
	case s.Op == blockdef.Reset:
		c.Line("%s", c.call(s.Step))
		c.live = nil
	case s.Op == blockdef.Free, s.Op == blockdef.Refree:
		c.Assign("err", "%s", c.call(s.Step))
		c.live = slices.DeleteFunc(c.live, func(name script.Name) bool { return name == s.Name })
	case s.refused:
		c.Assign("got, err", "%s", c.call(s.Step))
	default:
		c.Assign(gocode.Var(s.Name)+", err", "%s", c.call(s.Step))
		if s.Op.Role() == script.Defines && !c.InLoop() {
			c.live = append(c.live, s.Name)
		}
		if c.sizes[s.Name] = s.Args[0]; s.Name == c.blamed() && s.Args[0] > 0 {
			c.keepOffset(s.Name)
		}
		c.writeFill(s.Step, last)
	}
}

// call returns the call that a request, a free, a reset or an action makes.
func (c *codeWriter) call(s script.Step) string {
	var args []string
	if s.Op.Role() == script.Uses {
		args = append(args, gocode.Var(s.Name))
	}
	for _, arg := range s.Args[:s.Op.NumArgs()] {
		args = append(args, fmt.Sprint(arg))
	}
	switch s.Op {
	case commondef.Action:
		return fmt.Sprintf("action(%q, %d)", s.Label, s.Args[0])
	case blockdef.Refree:
		s.Op = blockdef.Free
	case blockdef.AllocAt:
		args = []string{offsetCode(s.Args[1], c.StartsAtZero()), args[0]}
	}
	return fmt.Sprintf("%s.%s(%s)", c.instance, fields[s.Op], strings.Join(args, ", "))
}

// blamed returns the block that the violation is about, or 0.
func (c *codeWriter) blamed() script.Name {
	if len(c.Violation.Names) == 0 {
		return 0
	}
	return c.Violation.Names[0]
}

// keepOffset notes where a block lies, if the violation turns out to ask.
func (c *codeWriter) keepOffset(name script.Name) { c.Helper(offsetVar(name), c.addressCode(name)) }

// writeFill fills a block that has just been granted, unless that cannot matter. Whatever the rule, it
// may: an allocator can take what its caller wrote for a record of its own.
func (c *codeWriter) writeFill(s script.Step, last bool) {
	rule, seen := c.Violation.Rule, c.seen.Load()
	owned := c.heap && c.promises.OwnsCap
	switch {
	case s.Args[0] == 0 && !owned, rule == commondef.RuleLeak:
		return
	case !c.heap && rule != blockdef.RuleContent && rule != blockdef.RuleZeroed && (seen == nil || !seen.contents):
		return
	case last && (rule != blockdef.RuleContent || s.Op.Role() == script.Uses && s.Name == c.blamed()):
		return
	case asksHuge(s.Op) && s.Args[0] > mostMemory && (rule != blockdef.RuleContent || s.Name != c.blamed()):
		c.Line("fill(%s[:%d])", c.bytesCode(s.Name), lineSize)
		return
	}
	c.Assign(copyVar(s.Name), "fill(%s)", c.usableCode(s.Name, s.Args[0]))
}

// writeRepeat writes the loop. That of a leak is left to the violation's condition to run.
func (c *codeWriter) writeRepeat(steps, count uint64, last bool) {
	cycle := cycleOf(c.history(), steps)
	var body strings.Builder
	for i, s := range cycle {
		line := c.call(s.Step)
		switch {
		case s.Op.Role() == script.Defines && usedIn(cycle[i+1:], s.Name):
			line = gocode.Var(s.Name) + ", _ := " + line
		case s.Op.NumArgs() > 0 && !s.refused && usedIn(cycle[i+1:], s.Name):
			line = gocode.Var(s.Name) + ", _ = " + line
		case last && (s.Op == blockdef.Free && c.Violation.Rule == blockdef.RuleFree || s.Op == commondef.Action && c.Violation.Rule == commondef.RuleAction):
			line = gocode.PanicIf(line+" != nil", c.Violation.String())
		}
		body.WriteString(indent("\n" + line))
	}
	if last && c.Violation.Rule == commondef.RuleLeak {
		loop := "\nfor range repeats {" + body.String() + "\n}"
		if c.promises.Timed {
			loop = "\ntime.Sleep(" + durationCode(leastExpiry) + ")" + loop
		}
		c.Assign("footprintAfter", "func(repeats int) uint64 {%s\n\truntime.GC()\n\treturn %s.Footprint()\n}", indent(loop), c.instance)
		return
	}
	c.Line("for range %d {%s\n}", count, &body)
}

func usedIn(steps []madeStep, name script.Name) bool {
	return slices.ContainsFunc(steps, func(s madeStep) bool { return s.Op.Role() == script.Uses && s.Name == name })
}

// indent moves each line but the first one tab to the right.
func indent(code string) string { return strings.ReplaceAll(code, "\n", "\n\t") }
