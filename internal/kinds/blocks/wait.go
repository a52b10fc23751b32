package blocks

import (
	"fmt"
	"time"

	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
)

const (
	day = 24 * time.Hour
	// longestWait is past the 49.7 days in which 32 bits of milliseconds wrap.
	longestWait = 64 * day
	// The virtual clock starts in 2000, and stops short of 2038, which many correct programs need not reach.
	longestRun = 36 * 365 * day
	// A footprint may hold whatever has yet to expire, so it is judged only where this much time can pass.
	leastExpiry = 2 * day

	workOfWait = 4096
)

var smallWaits = []uint64{uint64(time.Second), uint64(time.Hour)}

func (m *blockMachine) wait(nanoseconds uint64) (machine.Outcome, *machine.Violation) {
	d := time.Duration(nanoseconds)
	if m.timeline == nil || nanoseconds > uint64(longestWait) || m.timeline.Passed()+d > longestRun {
		return machine.Skipped, nil
	}
	// A script may know why it waits so long. A drawn wait is one of thousands.
	allowance := waiting.Allowance{Least: 2 * dearestWait, Most: m.env.Timeout / 5}
	if m.hints.waitIsAimed && m.hints.lastWait == nanoseconds {
		allowance = waiting.Allowance{Least: dearestWait / 2, Most: 2 * dearestWait}
	}
	m.hints.waitIsAimed = false
	m.forgetFreed() // its memory may expire
	m.env.AddWork(workOfWait)
	if p := m.pass(d, allowance); p.Passed < d {
		m.env.Count(counterCutWaits, 1)
		m.note(fmt.Sprintf("cut short after %v, since its timers are busy", p.Passed))
	}
	return machine.Done, m.auditIfDue()
}

// pass is Timeline.Pass within the run's time.
func (m *blockMachine) pass(d time.Duration, a waiting.Allowance) waiting.Passage {
	if pace := m.env.Pace; pace != nil {
		share := pace.Left() / 4
		a.Least, a.Most = min(a.Least, share), min(a.Most, share)
	}
	p := m.timeline.Pass(d, a)
	if m.target.timers.learn(p); p.Speed > 0 {
		m.env.AddWork(uint64(p.Took)) // a nanosecond is about a unit
	}
	return p
}

// letExpire lets time pass between the readings of a repeat, so that what is only waiting to expire levels off.
// It reports false if that was too little for a verdict.
func (r *repetition) letExpire() bool {
	d, a := leastExpiry, waiting.Allowance{}
	if r.decides {
		d, a = longestWait, waiting.Allowance{Least: r.env.Timeout / 20}
	}
	enough := r.timeline != nil && r.timeline.Passed()+d <= longestRun && r.pass(d, a).Passed >= leastExpiry
	return enough || !r.decides
}
