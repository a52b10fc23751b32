package waiting

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/gocode"
	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/collector"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// stillWaiting shows that none of so many waiters has returned.
const stillWaiting = "waiting.Load() >= %d"

const cancelledContext = "cancelled()"

var errCancelsOlder = errors.New("it cancels a waiter that another round of a loop has started")

// A Code writes the steps of a kind with waiters, for Failure.Code. A violation's Shown speaks of the
// results of the call that was blamed, and this keeps only those. It must be a conjunction.
type Code struct {
	*gocode.Writer
	instance string
	step     int
	blamed   int  // the step of the call that was blamed
	started  bool // some call has had a goroutine of its own
}

// WriteCode writes a script. isCall tells the steps that begin a call of Calls. write writes one of the
// kind's own steps and reports whether the waiters then get time to run. race is the body of one round.
// prepare is called before the first step, once w.Script is final.
func WriteCode(w *gocode.Writer, instance string, isCall func(script.Op) bool, write func(*Code, script.Step) (settles bool), race func(*Code, script.Step) string, prepare func()) {
	c := &Code{Writer: w, instance: instance, blamed: w.SingleOut(isCall, uint64(w.Violation.CallsAgo))}
	w.Open(instance)
	action.WriteHelper(w, instance)
	w.Helper("waiting", "new(atomic.Int32)")
	w.Helper("settle", "func() { time.Sleep(50 * time.Millisecond) } // lets each call return or park")
	w.Helper("start", `func(call func()) *atomic.Bool { // makes a call that may wait
	returned := new(atomic.Bool)
	waiting.Add(1)
	go func() {
		call()
		returned.Store(true)
		waiting.Add(-1)
	}()
	return returned
}`)
	prepare()
	for i, s := range w.Steps() {
		c.step = i
		settles := s.Op != queuedef.CancelAnd
		switch s.Op {
		case queuedef.Cancel, queuedef.CancelAnd:
			if !w.SeesDefinition() {
				w.Refuse(errCancelsOlder)
			}
			w.Line("cancel%s()", suffix(s.Name))
		case commondef.Action, commondef.Validate, commondef.Close:
			c.shared(s)
		case commondef.Collect:
			collector.WriteCode(w, instance)
			continue
		case queuedef.Len:
			w.Assign("length", "%s.Len()", instance)
		case commondef.Race, queuedef.Burst, queuedef.CloseRace:
			c.race(race(c, s))
		default:
			settles = write(c, s)
		}
		switch {
		case !c.started || !settles && !c.last():
		case w.InLoop():
			w.Line("if waiting.Load() > 0 {\n\tsettle()\n}")
		default:
			w.Line("settle()")
		}
	}
}

func suffix(name script.Name) string { return strings.ToUpper(name.String()) }

func (c *Code) last() bool { return c.step == len(c.Script.Steps)-1 }

// shared keeps err from a Close that is not at fault, since it may be that of a waiter.
func (c *Code) shared(s script.Step) {
	if s.Op == commondef.Close && c.Violation.Rule != commondef.RuleClose {
		c.Line("%s.Close()", c.instance)
		return
	}
	action.WriteStep(c.Writer, c.instance, s)
}

// race writes many rounds, each on an instance of its own. They panic by themselves.
func (c *Code) race(round string) {
	if c.last() {
		c.Line("// What goroutines like these ran into: %s", script.Comment(c.Violation.String()))
	}
	c.Line(`for range 1000 { // a race shows only in some rounds, and most often with -race
	%s, _ = open(%d)
	var group sync.WaitGroup
	stuck := time.AfterFunc(10*time.Second, func() { panic("a goroutine is stuck") })
	%s
	stuck.Stop()
}`, c.instance, c.Script.Params[script.Capacity], strings.ReplaceAll(round, "\n", "\n\t"))
	if c.started = false; c.last() {
		c.Shown = ""
		return
	}
	c.Open(c.instance) // a race leaves it empty
}

// Context returns the context for a step's call, having written what cancels it.
func (c *Code) Context(s script.Step, cancelled bool) string {
	if cancelled {
		c.Helper("cancelled", "func() context.Context {\n\tctx, cancel := context.WithCancel(context.Background())\n\tcancel()\n\treturn ctx\n}")
		return cancelledContext
	}
	for _, later := range c.Script.Steps[c.step:] {
		if (later.Op == queuedef.Cancel || later.Op == queuedef.CancelAnd) && later.Name == s.Name {
			c.Prepare(fmt.Sprintf("ctx%s, cancel%[1]s", suffix(s.Name)), "context.WithCancel(context.Background())")
			return "ctx" + suffix(s.Name)
		}
	}
	return "context.Background()"
}

// Step returns the index of the current step.
func (c *Code) Step() int { return c.step }

// Blamed reports whether the current step's call is the one whose results Shown speaks of.
func (c *Code) Blamed() bool { return c.step == c.blamed }

// Call writes a call. results are as in a signature: "n int, err error". A blocking call gets a
// goroutine unless it is known to have returned at once. It takes any, as fmt.Sprintf does.
func (c *Code) Call(blocking bool, results, format string, args ...any) {
	call, blamed := fmt.Sprintf(format, args...), c.Blamed()
	if !blamed && c.eitherAnswer(strings.Repeat("_, ", strings.Count(results, ","))+"err := "+call) {
		return
	}
	var names []string
	needed := false
	starts := blocking && (c.last() || c.Outcome(c.step) != machine.Done)
	for result := range strings.SplitSeq(results, ", ") {
		name, _, _ := strings.Cut(result, " ")
		if !blamed || name == "" || !regexp.MustCompile(`(^|[^.\w])`+name+`\b`).MatchString(c.Shown) {
			name = "_"
		} else if needed = true; starts && name != "err" {
			c.Prepare("", "var "+result)
		}
		names = append(names, name)
	}
	switch c.started = c.started || starts; {
	case starts && needed:
		c.Assign("returned", "start(func() { %s = %s })", strings.Join(names, ", "), call)
		c.Shown = "returned.Load() && " + c.Shown
	case starts:
		c.Line("start(func() { %s })", call)
	case needed:
		c.Assign(strings.Join(names, ", "), "%s", call)
	default:
		c.Line("%s", call)
	}
}

// eitherAnswer writes a call that is free to succeed or to fail, and reports whether it is one. The rest
// shows the bug only if the call answers as it did.
func (c *Code) eitherAnswer(assignment string) bool {
	name, outcome := c.Script.Steps[c.step].Name, c.Outcome(c.step)
	racesWithCancel := func(s script.Step) bool { return s.Op == queuedef.CancelAnd && s.Name == name }
	switch {
	case strings.Contains(assignment, cancelledContext) && !c.last() && outcome != machine.Skipped:
		differs := map[machine.Outcome]string{machine.Done: "!=", machine.Refused: "=="}[outcome]
		c.Line("if %s; err %s nil {\n\treturn // that is allowed too, and the rest would show nothing\n}", assignment, differs)
	case c.Shown != "" && !c.InLoop() && c.GaveUp(name) && slices.ContainsFunc(c.Script.Steps[c.step:], racesWithCancel):
		served := "served" + suffix(name)
		c.Prepare(served, "new(atomic.Bool) // it may be served before it gives up, and then shows nothing")
		c.Line("start(func() {\n\t%s\n\t%s.Store(err == nil)\n})", assignment, served)
		c.started, c.Shown = true, "!"+served+".Load() && "+c.Shown
	default:
		return false
	}
	return true
}
