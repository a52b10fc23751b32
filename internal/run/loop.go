package run

import (
	"math/bits"
	"slices"
	"time"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The step script.Loop. Each round is logged like any other steps, and leaves the log again when it has
// passed, adding one to the count. So the log stays short, and yet ends in the very call that failed.
//
// A name in a script is that of the first round. What later rounds define is unnamed: a step can reach it
// only by giving back something from before the cycle again, which gives back the next in order.

// mostNames ends a loop, since a machine may keep a few bytes for every name.
const mostNames = script.MaxSteps - 1<<20

// loops is what a run keeps of its loops.
type loops struct {
	made  uint64 // a bit for each given step since the last loop, newest lowest: it was not skipped
	had   bool   // the run has had a loop
	steps int    // made in rounds that have left the log

	older []script.Step   // the last cycle's steps that gave back something from before it
	next  []machine.Names // defined after those, oldest first, and not yet given back by them
	step  script.Step     // one of older, on one of next
}

// loop makes the step at nextInLog, and reports whether the run may take more steps. If not, c.violation
// is set or the time is up.
func (c *Caller) loop(s *script.Step) bool {
	length := bits.OnesCount64(c.loops.made << (script.LongestCycle - min(s.Args[0], script.LongestCycle)))
	if c.cursor.Last = machine.Skipped; length == 0 || c.scheduler != nil || c.lastStepOnly {
		return true
	}
	count, at := s.Args[1], len(c.log.Steps)
	cycle := slices.Clone(c.log.Steps[at-length:])
	c.findOlder(cycle)
	c.note(script.LoopOf(length, 0), true)

	firstName, began := c.cursor.Named+1, time.Now()
	c.env.Picture, c.loops.had, c.env.Looping = nil, true, true
	names, hasTime := make([]script.Name, length), true
	for round := uint64(1); round <= count && c.cursor.Named < mostNames; round++ {
		if hasTime = c.hasTime() && !c.tookTooLong(round, began); !hasTime {
			break
		}
		if !c.goRound(cycle, names) {
			c.redraw(at)
			return false
		}
		made := len(c.log.Steps) - at - 1
		if made == 0 {
			break
		}
		c.loops.steps += made
		c.fold(at, true)
		if c.log.Steps[at].Args[1] = round; c.journal != nil {
			c.journal.Step(at, c.log.Steps[at], true)
		}
	}
	c.cursor.Unnamed = append(c.cursor.Unnamed, machine.Names{First: firstName, Last: c.cursor.Named})
	c.env.Picture, c.loops.made, c.env.Looping, c.cursor.Last = c.picture, 0, false, machine.Done
	c.redraw(at)
	return hasTime
}

func (c *Caller) tookTooLong(round uint64, began time.Time) bool {
	limit := c.env.LongStep.Time
	return limit > 0 && round%64 == 0 && time.Since(began) > limit
}

// goRound makes each step of a cycle. names has room for what each defines.
func (c *Caller) goRound(cycle []script.Step, names []script.Name) bool {
	for i := range cycle {
		s := c.nextInLog()
		switch *s = cycle[i]; s.Op.Role() {
		case script.Defines:
			s.Name = c.cursor.Named + 1
			names[i] = s.Name
		case script.Uses:
			if at := definitionOf(s.Name, cycle[:i]); at >= 0 {
				s.Name = names[at]
			}
		}
		if !c.apply(s, true) {
			return false
		}
	}
	return true
}

func definitionOf(name script.Name, steps []script.Step) int {
	for i := range steps {
		if steps[i].Name == name && steps[i].Op.Role() == script.Defines {
			return i
		}
	}
	return -1
}

// findOlder notes what a cycle at the end of the log gives back from before it, and what comes next.
func (c *Caller) findOlder(cycle []script.Step) {
	l := &c.loops
	l.older, l.next = nil, nil
	for i, s := range cycle {
		if s.Op.Role() == script.Uses && definitionOf(s.Name, cycle[:i]) < 0 && c.givesBack(s.Op) {
			l.older = append(l.older, s)
		}
	}
	if len(l.older) == 0 {
		return
	}
	earlier := c.cursor.Unnamed
	for i := range c.log.Steps {
		switch s := &c.log.Steps[i]; {
		case s.Op == script.Loop:
			if names := earlier[0]; names.First <= names.Last {
				l.next = append(l.next, names)
			}
			earlier = earlier[1:]
		case s.Op.Role() != script.Defines:
		case s.Name == l.older[0].Name:
			l.next = l.next[:0]
		default:
			l.addNext(s.Name)
		}
	}
}

func (c *Caller) givesBack(op script.Op) bool {
	return slices.ContainsFunc(c.cursor.Verbs, func(v machine.Verb) bool { return v.Op == op && v.Flow == machine.Drains })
}

func (l *loops) addNext(name script.Name) {
	if last := len(l.next) - 1; last >= 0 && l.next[last].Last+1 == name {
		l.next[last].Last = name
	} else {
		l.next = append(l.next, machine.Names{First: name, Last: name})
	}
}

// applyWithLoops is Apply in a run that has had a loop.
func (c *Caller) applyWithLoops(s *script.Step, given bool) (machine.Outcome, *machine.Violation) {
	l, m := &c.loops, c.cursor.Machine
	if given && !c.env.Looping && c.usesUnnamed(s) {
		return machine.Skipped, nil // no script could say so
	}
	if len(l.older) > 0 && s.Op.Role() == script.Defines {
		l.addNext(s.Name)
	}
	if !given || !slices.ContainsFunc(l.older, func(older script.Step) bool { return older.Op == s.Op && older.Name == s.Name }) {
		return m.Apply(s)
	}
	for l.step = *s; len(l.next) > 0; {
		names := &l.next[0]
		l.step.Name = names.First
		if names.First++; names.First > names.Last {
			l.next = slices.Delete(l.next, 0, 1)
		}
		c.drawReach(l.step.Name)
		if outcome, v := m.Apply(&l.step); outcome != machine.Skipped || v != nil {
			return outcome, v
		}
	}
	c.drawReach(0)
	return machine.Skipped, nil
}

// drawReach comes before the call, which may never return.
func (c *Caller) drawReach(name script.Name) {
	if c.picture != nil {
		c.picture.Reach(name)
	}
}

func (c *Caller) usesUnnamed(s *script.Step) bool {
	return s.Op.Role() == script.Uses &&
		slices.ContainsFunc(c.cursor.Unnamed, func(n machine.Names) bool { return n.First <= s.Name && s.Name <= n.Last })
}

// note logs a step that the runner makes itself.
func (c *Caller) note(s script.Step, given bool) {
	at := c.cursor.Made
	c.log.Steps = append(c.log.Steps, s)
	if c.cutLog(at+1, given); c.journal != nil {
		c.journal.Step(at, s, given)
	}
	if c.env.Picture != nil {
		c.env.Picture.MoveTo(at)
		c.env.Picture.Ended(machine.Done)
		c.env.Picture.BeginFold(int(s.Args[0]))
	}
}

// fold takes the steps after the one at an index out of the log.
func (c *Caller) fold(at int, given bool) {
	if c.picture != nil {
		c.picture.Fold(at, c.log.Steps[at+1:], c.givesBack)
	}
	c.cutLog(at+1, given)
}

// redraw has the machine draw what it has done without a picture, as the work of the step at an index.
func (c *Caller) redraw(at int) {
	// After a panic or a hang, a goroutine of the machine's may still be at work.
	sound := !c.env.Abandoned() && (c.violation == nil || c.violation.Rule != machine.RulePanic && c.violation.Rule != machine.RuleHang)
	if m, ok := c.cursor.Machine.(machine.Redrawer); ok && c.picture != nil && sound {
		c.picture.MoveBackTo(at)
		if c.env.Picture == nil {
			c.env.Picture = c.picture
			defer func() { c.env.Picture = nil }()
		}
		m.Redraw()
	}
}

// cutLog leaves the first steps in the log.
func (c *Caller) cutLog(steps int, given bool) {
	if c.log.Steps, c.cursor.Made = c.log.Steps[:steps], steps; given {
		c.given = steps
	}
}
