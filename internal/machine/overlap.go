package machine

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/script"
)

// An Overlapper is a Machine that can make steps at once. Under a Scheduler, the steps in a row that have
// a Goroutine are a group. Each goroutine makes its own in order, and the next step waits for them all.
type Overlapper interface {
	// Admits reports whether the promises let s join a group that has yet to start. It calls nothing.
	Admits(group Group, s *script.Step) bool
	// Overlap makes the steps of a group, and judges them.
	Overlap(group Group) *Violation
}

// A Group is steps that are made at once.
type Group []script.Step

// Goroutines counts the goroutines that have a step for which such holds, if s joins the group.
func (g Group) Goroutines(s *script.Step, such func(script.Op) bool) int {
	var seen [script.MaxGoroutines + 1]bool
	n := 0
	for _, step := range append(g[:len(g):len(g)], *s) {
		if such(step.Op) && !seen[step.Goroutine] {
			seen[step.Goroutine] = true
			n++
		}
	}
	return n
}

// Has reports whether one of the steps is an op on name, which is 0 for an op that takes none.
func (g Group) Has(op script.Op, name script.Name) bool {
	return slices.ContainsFunc(g, func(s script.Step) bool { return s.Op == op && s.Name == name })
}

// Definition returns the step that defines a name, or nil.
func (g Group) Definition(name script.Name) *script.Step {
	if i := slices.IndexFunc(g, func(s script.Step) bool { return s.Name == name && s.Op.Role() == script.Defines }); i >= 0 {
		return &g[i]
	}
	return nil
}

// Highest returns the highest Goroutine.
func (g Group) Highest() (n int) {
	for _, s := range g {
		n = max(n, int(s.Goroutine))
	}
	return n
}

// A Scheduler lets one goroutine of a run go on at a time, and stops them only inside the target and in these
// methods. So the machine's own code needs no lock, provided that it calls End when the target returns.
type Scheduler interface {
	// Go starts a goroutine. number is for schedules and the story, and may be NoGoroutine to have one chosen.
	Go(number int, f func())
	// Yield is a point at which another goroutine may go on.
	Yield()
	// Begin and End stand round a call of the target. Their texts may be empty without a Picture.
	Begin(call string)
	End(result string)
	// Settle waits until unless holds, or the other goroutines have all ended, blocked or spun for a while.
	// It reports whether none of them is left spinning. Only the goroutine that makes the steps may call it, or Await.
	Settle(unless func() bool) (asleep bool)
	// Await waits until ready holds. It lets up to a step's timeout pass on the virtual clock.
	Await(ready func() bool) WaitEnd
	// LetTimersRace says whether the schedule may let time pass while goroutines could run.
	LetTimersRace(on bool)
	// Delays changes whenever time passes while some goroutine could run. A call may then time out with no fault.
	Delays() int
}

// A WaitEnd is how a wait for a goroutine came out.
type WaitEnd uint8

// The ways.
const (
	Arrived  WaitEnd = iota
	Sleeping         // it is blocked
	Spinning         // it keeps running
)

// Hang returns the violation of a call that has no right to wait, and has ended a Scheduler's wait in this way.
func (e WaitEnd) Hang(call string) *Violation {
	if e == Spinning {
		return RuleHang.Broke("livelock: %s never returns, and the goroutines that can run only spin", call)
	}
	return RuleHang.Broke("deadlock: %s is blocked, and so is every other goroutine", call)
}

// NoGoroutine is the Goroutine of a Moment in which time passes.
const NoGoroutine = -1

// A Moment is one line in the story of a schedule: a call returns, or a goroutine stops.
type Moment struct {
	Goroutine int
	Text      string
	Place     Place // that Text leads up to, if any
}

func (m Moment) String() string {
	if m.Place.File == "" {
		return m.Text
	}
	return m.Text + " " + m.Place.String()
}

// A Place is a line of source.
type Place struct {
	File   string
	Line   int
	Source string // its text, if known
}

func (p Place) String() string { return fmt.Sprint(filepath.Base(p.File), ":", p.Line) }

// HookFolder is where the main module of a twin seems to have its copy of package hook. Any module may import that.
const HookFolder = "allocheckhook"

// IsPlumbing reports whether a frame of a stack stands between the target's code and a wait. A hook goes by its
// file, since one that is inlined has its caller's name.
func IsPlumbing(function, file string) bool {
	return strings.Contains(file, "/"+HookFolder+"/") || strings.Contains(function, "/internal/interleave/sched.") ||
		slices.ContainsFunc([]string{"runtime.", "reflect.", "sync.", "internal/"}, func(pkg string) bool { return strings.HasPrefix(function, pkg) })
}
