package run

import (
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A Caller is the goroutine that calls the target, and all that it writes.
//
// The watchdog may take the Caller over while it is inside a call. So the Caller writes its fields
// only between calls, and the machine writes only env and its own state.
type Caller struct {
	target       machine.Target
	spec         *machine.Spec
	journal      Journal
	testFailed   func() bool
	lastStepOnly bool
	findStale    bool
	maxSteps     int   // of a run, or -1
	pace         *pace // nil without time limits

	calls atomic.Int64 // odd inside a call; abandoned once the watchdog has taken over
	stop  atomic.Bool  // take no more steps from the source

	done chan struct{} // closed when the goroutine has ended
	id   atomic.Int64  // of the goroutine, if stacks are wanted

	env       machine.Env
	picture   *machine.PictureBuilder // that of env, which lacks it during steps that leave the log
	cursor    machine.Cursor
	log       script.Script
	given     int
	loops     loops
	tally     Tally
	labels    Labels
	stale     staleSteps
	violation *machine.Violation
	err       error

	// For PlayUnder.
	scheduler    Scheduler
	scheduled    atomic.Bool // it has been called since the Caller was set up
	switches     []script.Switch
	grouped      int    // how many of the log's last steps are a group that has yet to be made
	opened       bool   // the instance that failed had been opened
	uncontrolled string // as in Scheduling; the watchdog sets it

	// What a Result says of the verbs, taken while the instance is open.
	flaky [script.NumOps]bool
	verbs []machine.Verb // with Options.Explain
}

const abandoned = -1 << 62

// Tally returns what the runs so far have reached.
func (c *Caller) Tally() *Tally { return &c.tally }

// Code is that of machine.Env, once an instance has been opened.
func (c *Caller) Code() []uintptr { return c.env.Code() }

// Stopped reports whether the context has ended, or the time for all the runs has passed.
func (c *Caller) Stopped() bool { return c.stop.Load() }

// Misjudged reports whether the last run was cut short for a teardown that then proved quick. Played
// again, it would get much further.
func (c *Caller) Misjudged() bool { return c.pace != nil && c.pace.misjudged() }

func (c *Caller) enter() { c.calls.Add(1) }

// leave ends a call. If the call took so long that it was reported as a hang, the goroutine ends.
func (c *Caller) leave() {
	if c.calls.Add(1) < 0 {
		runtime.Goexit()
	}
}

// Play runs one instance: it opens it, makes the source's steps, and tears it down. It reports
// whether all was well, and must not be called again if not. thorough is that of machine.Env.
func (c *Caller) Play(p script.Params, source machine.Source, thorough bool) bool {
	if !c.open(c.spec.Params.Clamp(p), thorough) {
		return false
	}
	m := c.cursor.Machine
	for more := true; more && c.hasTime(); {
		s := c.nextInLog()
		switch {
		case !source.Next(&c.cursor, s) || s.Op == script.Teardown:
			more = false
		case c.cursor.Made == c.maxSteps:
			return c.giveUp()
		case s.Op == script.Loop:
			more = c.loop(s)
		case c.grouped > 0 && s.Goroutine == 0 && !c.overlap() || !c.apply(s, true):
			return false
		default:
			c.loops.made = c.loops.made<<1 | uint64(min(c.cursor.Last, machine.Done))
		}
	}
	if c.violation != nil || !c.overlap() {
		return false
	}
	c.enter()
	v := m.Audit()
	c.leave()
	if c.violation = v; v != nil {
		return false
	}
	return c.tearDown(m)
}

// hasTime reports whether the run may take another step.
func (c *Caller) hasTime() bool {
	return !c.stop.Load() && (c.pace == nil || !c.pace.due() || c.goesOn())
}

func (c *Caller) goesOn() bool {
	if !c.pace.goesOn(c.cursor.Made+c.loops.steps, c.cursor.Machine.TeardownSteps()) {
		c.tally.Cut++
		return false
	}
	return true
}

func (c *Caller) tearDown(m machine.Machine) bool {
	var watch stopwatch
	kept := 0 // once there is a script.Teardown, the steps that stay in the log
	if c.pace != nil {
		watch = c.pace.timeTeardown(m.TeardownSteps())
	}
	for ; ; watch.step() {
		s, ok := c.nextInLog(), false
		if *s, ok = m.NextTeardownStep(); !ok {
			break
		}
		if c.cursor.Made == c.maxSteps {
			return c.giveUp()
		}
		if c.loops.had && kept == 0 && c.usesUnnamed(s) {
			step := *s
			c.note(script.Step{Op: script.Teardown}, false)
			kept, s, c.env.Picture = c.cursor.Made, c.nextInLog(), nil
			*s = step
		}
		if !c.apply(s, false) {
			if kept > 0 {
				c.redraw(kept - 1)
			}
			return false
		}
		if c.cursor.Last == machine.Skipped {
			panic("run: the machine skipped its own step " + s.String())
		}
		if kept > 0 {
			c.fold(kept-1, false)
		}
	}
	if c.pace != nil {
		c.pace.learn(&watch)
		c.tally.Teardown = c.pace.teardown
	}
	c.cursor.Machine = nil
	c.tally.addRun(c.spec, &c.env)
	if c.testFailed != nil && c.testFailed() {
		c.err = ErrTestFailed
	}
	return c.err == nil
}

// giveUp ends a run that has used its steps.
func (c *Caller) giveUp() bool {
	m := c.cursor.Machine
	c.cursor.Machine = nil
	c.enter()
	m.Abort()
	c.leave()
	return !c.env.Abandoned()
}

func (c *Caller) open(p script.Params, thorough bool) bool {
	c.log, c.given = script.Script{Params: p, Steps: c.log.Steps[:0]}, 0
	c.switches, c.grouped, c.opened = c.switches[:0], 0, false
	c.env.Begin(thorough)
	c.env.Picture = c.picture
	c.stale, c.loops = staleSteps{}, loops{}
	c.cursor = machine.Cursor{Env: &c.env}
	c.tally.Runs++
	if c.journal != nil {
		c.journal.Open(p, &c.tally)
	}
	c.enter()
	m, err := c.target.Open(&c.env, p)
	c.leave()
	if c.err = err; err != nil {
		return false
	}
	c.cursor.Machine, c.cursor.Verbs = m, m.Verbs()
	for i := range c.cursor.Verbs {
		v := &c.cursor.Verbs[i]
		if v.Racy && c.scheduler != nil {
			continue // its goroutines would run free
		}
		c.tally.Offered[v.Op], c.flaky[v.Op] = !v.Rare, !v.Deterministic()
		if v.Label != "" {
			c.labels.add(Label{Op: v.Op, Name: v.Label})
		}
	}
	if c.pace != nil {
		c.pace.beginRun()
	}
	if c.env.Picture != nil {
		c.verbs = machine.CloneVerbs(c.cursor.Verbs)
	}
	return true
}

// madeFlakyStep reports whether some step that was made is not deterministic.
func (c *Caller) madeFlakyStep() bool {
	for op, flaky := range &c.flaky {
		if flaky && c.tally.Steps[op] > 0 {
			return true
		}
	}
	return false
}

// nextInLog returns the place just past the end of the log, where the next step is put together.
func (c *Caller) nextInLog() *script.Step {
	n := len(c.log.Steps)
	if n == cap(c.log.Steps) {
		c.log.Steps = slices.Grow(c.log.Steps, n+1) // append alone grows a long log by only a quarter
	}
	return &c.log.Steps[:n+1][n]
}

// apply makes the step at nextInLog. It is in the log before it is made, and leaves it again if it
// did nothing.
func (c *Caller) apply(s *script.Step, given bool) bool {
	cursor := &c.cursor
	if s.Op.Role() == script.Defines {
		if s.Name == 0 {
			s.Name = cursor.Named + 1
		}
		cursor.Named = max(cursor.Named, s.Name)
	}
	if c.scheduler == nil {
		s.Goroutine = 0 // the steps are made in order, and the log says so
	}
	if c.lastStepOnly {
		c.log.Steps = append(c.log.Steps[:0], *s)
	} else {
		c.log.Steps = c.log.Steps[:len(c.log.Steps)+1]
	}
	if given {
		c.given = cursor.Made + 1
	}
	if c.journal != nil {
		c.journal.Step(cursor.Made, *s, given)
	}
	if c.picture != nil {
		c.picture.MoveTo(cursor.Made)
	}
	c.tally.Ops++

	var (
		outcome machine.Outcome
		v       *machine.Violation
	)
	switch c.enter(); {
	case c.scheduler != nil:
		outcome, v = c.applyScheduled(s, given)
	case c.loops.had:
		outcome, v = c.applyWithLoops(s, given)
	default:
		outcome, v = cursor.Machine.Apply(s)
	}
	c.leave()

	if cursor.Last = outcome; outcome == machine.Skipped && v == nil {
		c.log.Steps = c.log.Steps[:len(c.log.Steps)-1]
		c.given = min(c.given, cursor.Made)
		c.tally.Ops--
		c.tally.Skipped++
		if c.findStale && !c.env.Looping {
			c.stale.skipped(s, cursor.Verbs)
		}
		return true
	}
	if cursor.Made++; c.picture != nil {
		c.picture.Ended(outcome)
	}
	c.tally.Steps[s.Op]++
	c.stale.refused = c.stale.refused || outcome == machine.Refused
	if s.Label != "" {
		c.labels.add(Label{Op: s.Op, Name: s.Label, N: 1})
	}
	c.violation = v
	return v == nil
}
