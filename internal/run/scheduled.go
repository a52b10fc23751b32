package run

import (
	"runtime"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A Scheduler controls the goroutines of one run.
type Scheduler interface {
	machine.Scheduler
	// Run calls main as one of them, and tells switched of each switch before it is made. It returns a
	// violation if it has had to end main.
	Run(env *machine.Env, switched func(script.Switch), main func()) *machine.Violation
	// InSteps says whether the run is in the script's own steps, and not in open or the teardown.
	InSteps(is bool)
}

// PlayUnder is Play under a scheduler. An instance that fails is not closed, since that would need one too.
func (c *Caller) PlayUnder(s Scheduler, p script.Params, source machine.Source, thorough bool) (ok bool) {
	c.scheduler, c.env.Scheduler = s, s
	c.scheduled.Store(true)
	var caught *machine.Violation
	ended := s.Run(&c.env, c.noteSwitch, func() {
		defer c.stayInCall() // the target's goroutines are still to be ended
		Catch(&caught, true, func() { ok = c.Play(p, source, thorough) })
	})
	if c.calls.Load() < 0 {
		runtime.Goexit()
	}
	c.leave()
	if ended != nil {
		caught = ended
	}
	if caught != nil {
		c.violation, ok = caught, false
	}
	if c.cursor.Machine != nil {
		c.tally.addRun(c.spec, &c.env)
		c.opened, c.cursor.Machine = true, nil
	}
	c.tally.Schedules++
	c.scheduler, c.env.Scheduler = nil, nil
	if v := c.violation; v != nil && c.env.Ignores(v.Rule) && v.EndedTest == machine.TestGoesOn {
		c.tally.Dropped++
		c.tally.Ignored[v.Rule.Index()]++
		return c.Forgive()
	} else if v != nil && v.Excused {
		return c.Forgive()
	}
	return ok
}

// Forgive follows a PlayUnder that has failed, and makes it a pass unless there was an error. Unlike Play,
// that leaves nothing behind.
func (c *Caller) Forgive() bool {
	c.violation = nil
	return c.err == nil
}

func (c *Caller) stayInCall() {
	if calls := c.calls.Load(); calls >= 0 && calls%2 == 0 {
		c.enter()
	}
}

// noteSwitch is called inside a call, and so while the watchdog may take over. That reads no schedule.
func (c *Caller) noteSwitch(w script.Switch) {
	if c.switches = append(c.switches, w); c.journal != nil {
		c.journal.Switch(w)
	}
}

// Last returns the script of the last run without its teardown, which holds until the next.
func (c *Caller) Last() script.Script {
	return script.Script{Params: c.log.Params, Steps: c.log.Steps[:c.given]}
}

// admit is Apply for a step of a group, which is made later.
func (c *Caller) admit(s *script.Step) machine.Outcome {
	m, ok := c.cursor.Machine.(machine.Overlapper)
	if before := c.log.Steps[:len(c.log.Steps)-1]; !ok || !m.Admits(before[len(before)-c.grouped:], s) {
		return machine.Skipped
	}
	c.grouped++
	return machine.Done
}

// overlap makes the group that has been admitted, if any, and reports whether all was well.
func (c *Caller) overlap() bool {
	if c.grouped == 0 {
		return true
	}
	group := c.log.Steps[len(c.log.Steps)-c.grouped:]
	if c.env.Picture != nil {
		c.env.Picture.BeginGroup(c.cursor.Made - c.grouped)
	}
	c.grouped = 0
	c.scheduler.InSteps(true)
	c.enter()
	v := c.cursor.Machine.(machine.Overlapper).Overlap(group)
	c.leave()
	c.scheduler.InSteps(false)
	c.violation = v
	return v == nil
}

// applyScheduled is Apply under a scheduler.
func (c *Caller) applyScheduled(s *script.Step, given bool) (machine.Outcome, *machine.Violation) {
	if s.Goroutine != 0 {
		return c.admit(s), nil
	}
	var call string
	if c.env.Picture != nil {
		call = s.String()
	}
	c.scheduler.Begin(call)
	c.scheduler.InSteps(given)
	outcome, v := c.cursor.Machine.Apply(s)
	c.scheduler.InSteps(false)
	c.scheduler.End(call)
	return outcome, v
}
