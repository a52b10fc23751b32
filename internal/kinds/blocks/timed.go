package blocks

import (
	"time"

	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The promise Timed: every call of the target is handed to the instance's timeline. wait.go lets time pass on that.

// After Close, goroutines have closeGrace of virtual time to end, or closeAllowance of real time if their timers are busy.
const (
	closeGrace     = day
	closeAllowance = 5 * time.Millisecond
)

// openInTime is openInstance on a new timeline, which is nil if there can be none.
func (t *target) openInTime(env *machine.Env, capacity uint64, old driver) (*waiting.Timeline, instance, error) {
	timeline, opened := waiting.NewTimeline(env), false
	if timeline == nil {
		in, err := t.openInstance(capacity, old)
		return nil, in, err
	}
	defer func() {
		if !opened {
			timeline.End()
		}
	}()
	var (
		in  instance
		err error
	)
	timeline.Do(func() { in, err = t.openInstance(capacity, old) })
	if timeline.Keep, opened = in.described, err == nil; opened && in.footprint != nil {
		read := in.footprint
		in.footprint = func() (bytes uint64) {
			timeline.Do(func() { bytes = read() })
			return bytes
		}
	}
	return timeline, in, err
}

// keepsRealTime reports whether a step needs the real clock, and so hands over its calls by itself.
func keepsRealTime(op script.Op) bool {
	return op == commondef.Wait || op == commondef.Collect || op == commondef.Race || op == blockdef.Repeat
}

// The functions that hand over are apart from their callers so that only a timed target pays for the escaping variables.

func (m *blockMachine) applyInTime(s *script.Step) (outcome machine.Outcome, v *machine.Violation) {
	m.timeline.Do(func() { outcome, v = m.Apply(s) })
	if m.closed && v == nil {
		v = m.judgeGoroutines()
	}
	return outcome, v
}

func (m *blockMachine) goRoundInTime(calls []cycleCall) (same bool, v *machine.Violation) {
	m.timeline.Do(func() { same, v = m.goRound(calls) })
	return same, v
}

func (m *blockMachine) inTime(judge func() *machine.Violation) (v *machine.Violation) {
	m.timeline.Do(func() { v = judge() })
	return v
}

// judgeGoroutines follows Close. A goroutine may notice that only when it next wakes, so time passes first.
func (m *blockMachine) judgeGoroutines() *machine.Violation {
	passed := m.timeline.PassQuickly(closeGrace, waiting.Allowance{Least: closeAllowance}).Passed
	if !m.timeline.End() {
		return nil
	}
	v := commondef.RuleLeak.Broke("Close has not ended every goroutine that the target started").Under(blockdef.PromiseTimed)
	v.Advice += " A goroutine that all instances share must be started before the check."
	v.Stack, v.LeavesGoroutines = m.timeline.LeftStacks(), true
	return m.env.UnlessIgnored(v.ShownBy("time.Sleep(%s); countGoroutines() > goroutines", durationCode(passed)))
}
