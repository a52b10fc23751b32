package blocks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
)

// The promise Concurrent under a scheduler. The machine's code is never interrupted there, so the goroutines
// of a group share its layout. A block leaves that before Free or Realloc is called, and enters it when a
// call returns: so what is in it is certainly live. Offset and Bytes may not be called beside other calls,
// and so a range enters only when the group has ended.

// Admits reports whether a step may join a group.
func (m *blockMachine) Admits(group machine.Group, s *script.Step) bool {
	if m.closed || !m.mayOverlap() {
		return false
	}
	size := s.Args[0]
	mayAlloc := m.named(s.Name) == 0 && len(m.live)+len(group) < m.p.MaxBlocks && m.allows(size)
	mayUse := m.p.FreeOrder == AnyOrder && (m.mayFree(m.named(s.Name)) || group.Definition(s.Name) != nil) && !group.Has(blockdef.Free, s.Name)
	switch s.Op {
	case blockdef.Alloc:
		return mayAlloc
	case blockdef.Aligned:
		return mayAlloc && m.canAlign && m.allowsAlign(s.Args[1])
	case blockdef.AllocAt:
		return mayAlloc && m.canAllocAt && size > 0 && m.onGrid(s.Args[1]) == s.Args[1]
	case blockdef.Realloc:
		return mayUse && m.canRealloc && m.allows(size)
	case blockdef.ReallocAligned:
		return mayUse && m.canReallocAligned && m.allows(size) && m.allowsAlign(s.Args[1])
	}
	return s.Op == blockdef.Free && mayUse && m.canFree
}

// A groupRun is the state of one group.
type groupRun struct {
	*blockMachine
	steps     machine.Group
	inCall    [script.MaxGoroutines + 1]*script.Step
	running   int
	violation *machine.Violation
	unjudged  []unjudged
}

// An unjudged is a range that the group has been given.
type unjudged struct {
	slot  slot
	step  int  // the last that was made on it
	fresh bool // that is the one which made it
}

// Overlap makes a group.
func (m *blockMachine) Overlap(group machine.Group) *machine.Violation {
	if v := m.Audit(); v != nil {
		return v
	}
	m.forgetFreed()
	m.recovery.blocksChanged()
	m.holesUnknown = true
	g := &groupRun{blockMachine: m, steps: group}
	if v := g.run(); v != nil {
		return v.UnderUnlessAdvised(blockdef.PromiseConcurrent)
	}
	if m.unordered = m.p.FreeOrder != AnyOrder; len(m.live) == 0 {
		m.emptied()
		m.recovery.emptied()
	}
	return nil
}

func (g *groupRun) run() *machine.Violation {
	for goroutine := range uint8(script.MaxGoroutines + 1) {
		if slices.ContainsFunc(g.steps, func(s script.Step) bool { return s.Goroutine == goroutine }) {
			g.running++
			g.env.Scheduler.Go(int(goroutine), func() {
				var v *machine.Violation
				defer func() { g.running, g.violation = g.running-1, cmp.Or(g.violation, v) }()
				run.Catch(&v, true, func() { v = g.makeSteps(goroutine) })
			})
		}
	}
	g.env.Scheduler.LetTimersRace(true)
	end := g.env.Scheduler.Await(func() bool { return g.running == 0 || g.violation != nil })
	if g.env.Scheduler.LetTimersRace(false); end != machine.Arrived {
		s := *cmp.Or(g.inCall[:]...)
		return end.Hang(fmt.Sprintf("%q in goroutine %d", alone(s), s.Goroutine))
	}
	if g.violation != nil {
		return g.violation
	}
	for _, u := range g.unjudged {
		if v := g.judgeRange(u); v != nil {
			return v
		}
	}
	return g.Audit()
}

// alone returns a step without its goroutine.
func alone(s script.Step) script.Step {
	s.Goroutine = 0
	return s
}

func (g *groupRun) makeSteps(goroutine uint8) (v *machine.Violation) {
	for i := 0; i < len(g.steps) && v == nil; i++ {
		s := &g.steps[i]
		if s.Goroutine != goroutine {
			continue
		}
		g.env.Scheduler.Yield()
		g.drawAt(i)
		switch {
		case s.Op.Role() == script.Defines:
			v = g.allocStep(i)
		case !g.mayFree(g.named(s.Name)) || slices.ContainsFunc(g.inCall[:], func(other *script.Step) bool { return other != nil && other.Name == s.Name }):
			g.note("not made: the block is not live, or another call has it")
		case s.Op == blockdef.Free:
			v = g.freeStep(i)
		default:
			v = g.reallocStep(i)
		}
	}
	return v
}

func (g *groupRun) drawAt(step int) {
	if g.env.Picture != nil {
		g.env.Picture.MoveInGroup(step)
	}
}

// call makes the call of a step. It reports whether time passed meanwhile, which excuses a refusal.
func (g *groupRun) call(step int, call func() error) (delayed bool, err error) {
	s, scheduler := &g.steps[step], g.env.Scheduler
	var text string
	if g.env.Picture != nil {
		text = alone(*s).String()
	}
	scheduler.Begin(text)
	g.inCall[s.Goroutine] = s
	delays := scheduler.Delays()
	if err = call(); text != "" && err != nil {
		text = fmt.Sprintf("%s -> error %q", text, err)
	} else if text != "" {
		text += " -> ok"
	}
	scheduler.End(text)
	g.inCall[s.Goroutine] = nil
	g.drawAt(step)
	g.env.Count(counterRaced, 1)
	return scheduler.Delays() != delays, err
}

func (g *groupRun) allocStep(step int) *machine.Violation {
	s, at := &g.steps[step], g.newSlot()
	size, align := s.Args[0], uint64(0)
	if s.Op == blockdef.Aligned {
		align = s.Args[1]
	}
	delayed, err := g.call(step, func() error {
		if s.Op == blockdef.AllocAt {
			return g.allocAt(at, g.base+s.Args[1], size)
		}
		return g.driver.alloc(at, size, align)
	})
	if err != nil {
		if g.releaseSlot(at); delayed || s.Op == blockdef.AllocAt {
			g.note("refused")
			return nil
		}
		return g.refused(size, align, err)
	}
	if size == 0 {
		align = 0
	}
	if g.blocks[at] = (block{name: s.Name, size: size, align: align}); g.heap {
		return g.admit(at, nil)
	}
	g.addLive(at)
	g.unjudged = append(g.unjudged, unjudged{at, step, true})
	return nil
}

// takeOut takes a block out of the layout before a call that may free it.
func (g *groupRun) takeOut(at slot) *machine.Violation {
	if g.heap {
		if v := g.inspect(at); v != nil {
			return v
		}
	}
	g.unplace(at)
	g.unjudged = slices.DeleteFunc(g.unjudged, func(u unjudged) bool { return u.slot == at })
	return nil
}

func (g *groupRun) freeStep(step int) *machine.Violation {
	name := g.steps[step].Name
	at := g.named(name)
	if v := g.takeOut(at); v != nil {
		return v
	}
	g.removeLive(at)
	if delayed, err := g.call(step, func() error { return g.driver.free(at) }); err != nil {
		v := blockdef.RuleFree.Broke("%s is live, and Free rejected it: %v", name, err).Blaming(name)
		v.Excused = delayed
		return adviseIfEmpty(&g.blocks[at], v)
	}
	g.dropSlot(at)
	return nil
}

func (g *groupRun) reallocStep(step int) *machine.Violation {
	s := &g.steps[step]
	at, size, align := g.named(s.Name), s.Args[0], s.Args[1]
	old, was := g.blocks[at], g.layout.places[at]
	if v := g.takeOut(at); v != nil {
		return v
	}
	delayed, err := g.call(step, func() error { return g.driver.realloc(at, size, align) })
	if err != nil && !delayed {
		if v := g.refused(size, cmp.Or(align, old.align), err); v != nil {
			return adviseIfEmpty(&old, v)
		}
	}
	if err != nil {
		size, align = old.size, 0
	}
	if g.heap {
		return g.judgeRealloc(at, &old, &was, size, align)
	}
	if b := &g.blocks[at]; align != 0 || !g.p.ReallocKeepsAlign || size == 0 {
		b.align = align
	}
	g.blocks[at].size, g.unjudged = size, append(g.unjudged, unjudged{at, step, false})
	return nil
}

func (g *groupRun) judgeRange(u unjudged) *machine.Violation {
	g.drawAt(u.step)
	if s := &g.steps[u.step]; s.Op == blockdef.AllocAt {
		if v := g.judgeOffset(u.slot, s.Args[1]); v != nil {
			return v
		}
	}
	return g.judgeAndFill(u.slot, nil, u.fresh)
}
