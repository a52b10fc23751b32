package blocks

import (
	"slices"

	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The cycle of a repeat: which steps it has, and how to go round it once. A repeat is made only on an
// empty target, so the last steps have given back all that they took, however many of them it takes.

// longestHistory is the most steps that a repeat reaches back.
const longestHistory = 256

// A madeStep is a step that was not skipped. It is never a repeat.
type madeStep struct {
	script.Step
	refused bool
}

func (m *blockMachine) addToHistory(s *script.Step, outcome machine.Outcome) {
	if len(m.history) == 2*longestHistory {
		m.history = slices.Delete(m.history, 0, longestHistory)
	}
	m.history = append(m.history, madeStep{*s, outcome == machine.Refused})
	m.noteForProbes(m.history[len(m.history)-1])
	m.repeated = false
}

// cycleOf returns the requests, frees, resets and actions among the last steps, but for those on older blocks.
func cycleOf(history []madeStep, last uint64) []madeStep {
	var (
		cycle []madeStep
		names []script.Name
	)
	for _, s := range history[len(history)-int(min(last, longestHistory, uint64(len(history)))):] {
		switch {
		case s.Op.Role() == script.Defines:
			names = append(names, s.Name)
		case s.Op == blockdef.Reset, s.Op == commondef.Action:
		case s.Op == blockdef.Refree, !slices.Contains(names, s.Name):
			continue
		}
		cycle = append(cycle, s)
	}
	return cycle
}

// A cycleCall is a step of a cycle, made ready to be repeated quickly.
type cycleCall struct {
	madeStep
	slot   slot
	action *action.Action
}

// prepareCycle gives each block of a cycle a slot.
func (m *blockMachine) prepareCycle(cycle []madeStep) []cycleCall {
	calls, slots := make([]cycleCall, len(cycle)), map[script.Name]slot{}
	for i, s := range cycle {
		if s.Op.Role() == script.Defines {
			slots[s.Name] = m.newSlot()
		}
		calls[i] = cycleCall{madeStep: s, slot: slots[s.Name], action: action.Find(m.extra, s.Label)}
	}
	return calls
}

// goRound makes each call, and neither judges nor touches the blocks: that is several times as fast, and
// what leaks stays untouched memory. It reports false, with the target empty again, if a request had
// another outcome than at first.
func (m *blockMachine) goRound(calls []cycleCall) (bool, *machine.Violation) {
	if m.timeline.Outside() {
		return m.goRoundInTime(calls)
	}
	for i := range calls {
		c := &calls[i]
		m.env.Heartbeat()
		switch err := m.call(c); {
		case (err != nil) == c.refused:
		case c.Op == blockdef.Free:
			return false, blockdef.RuleFree.Broke("in a repeat, %s is live, and Free rejected it: %v", c.Name, err)
		case c.Op == commondef.Action:
			return false, commondef.RuleAction.Broke("in a repeat, %s(%d) failed: %v", c.Label, c.Args[0], err)
		default:
			c.refused = !c.refused
			m.giveBack(calls[:i+1])
			return false, nil
		}
	}
	return true, nil
}

func (m *blockMachine) call(c *cycleCall) error {
	size, align := c.Args[0], uint64(0)
	if c.Op.NumArgs() > 1 {
		align = c.Args[1]
	}
	switch c.Op {
	case blockdef.Alloc, blockdef.Aligned:
		return m.driver.alloc(c.slot, size, align)
	case blockdef.AllocAt:
		return m.allocAt(c.slot, m.base+c.Args[1], size)
	case blockdef.Realloc, blockdef.ReallocAligned:
		return m.driver.realloc(c.slot, size, align)
	case blockdef.Free:
		return m.driver.free(c.slot)
	case commondef.Action:
		return c.action.Run(c.Args[0])
	}
	m.reset()
	return nil
}

// giveBack frees what the first calls of a cycle have left live.
func (m *blockMachine) giveBack(made []cycleCall) {
	var live []slot
	for _, c := range made {
		switch {
		case c.Op.Role() == script.Defines && !c.refused:
			live = append(live, c.slot)
		case c.Op == blockdef.Free:
			live = slices.DeleteFunc(live, func(s slot) bool { return s == c.slot })
		case c.Op == blockdef.Reset, c.action != nil && c.action.Resets:
			live = nil
		}
	}
	if m.p.FreeOrder == NewestFirst {
		slices.Reverse(live)
	}
	switch {
	case m.canFree:
		for _, s := range live {
			_ = m.driver.free(s) // the failure's code could not make these calls, so they are not judged
		}
	case m.reset != nil:
		m.reset()
	default: // they stay until an action resets it
		m.holesUnknown = true
		m.recovery.blocksChanged()
		return
	}
	m.recovery.emptied() // a leak may be why it refused
}
