// Package sched runs the goroutines of one run one at a time, in an order that a Strategy chooses.
//
// A run lives in a bubble of testing/synctest. Each goroutine in it is a task, which stops at the hooks of
// rewritten code (hooks.go) and of the machine (machine.go). There it decides who goes next (decide.go), and
// hands over directly (task.go). Channels and timers are real, so a task may also block where no hook sees it, or be
// woken by another. The bubble's first goroutine, the controller, therefore waits until all are blocked
// whenever that may have happened. It also lets time pass when nobody can run (idle.go).
//
// Only the task whose turn it is, or else the controller, uses the Scheduler's fields. A task that has been
// woken runs beside that one until its next hook, where it only adds itself to the arrivals.
package sched

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/allocheck/allocheck/internal/interleave/hook"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
)

// A Scheduler controls one run. Only one may be running in a process.
type Scheduler struct {
	// Strategy makes the choices.
	Strategy Strategy
	// Patience, if not 0, is how long a call may be stuck on the virtual clock, in place of a step's timeout.
	Patience time.Duration
	// Reached, if set, is told of the sites that a task comes to while there are others.
	Reached func(site uint32)
	// Stats is set when the run has ended.
	Stats Stats

	env      *machine.Env
	switched func(script.Switch)

	running   atomic.Uintptr // the goroutine of current
	current   *task          // nil while the controller decides
	last      *task          // the task that ran last
	tasks     []*task        // those that have not ended, oldest first
	main      *task
	lastID    int
	expected  int  // goroutines that have been announced and have not arrived
	announced int  // all that have been
	unsettled bool // a task may have been woken or started, and so the controller must decide
	over      bool
	violation *machine.Violation
	atEnd     []func()

	choices
	clock
	spins

	mu      sync.Mutex        // guards the next two
	blocked map[uintptr]*task // by goroutine, those in a real wait
	arrived []*task
	arrival chan struct{} // wakes the controller while time passes

	outsiders atomic.Bool // a goroutine from outside the run has called a hook
}

// Stats describe the schedule of a run.
type Stats struct {
	Choices     int  // points at which there was more than one way to go on
	Cases       int  // those of them that were not between goroutines
	Preemptions int  // times that a task which could go on was stopped
	Switches    int  // times that another task went on
	Stuck       bool // some call never returned
	Spun        bool // and some goroutine was still spinning
	Capped      bool // a task was not stopped for MostVisits or MostChoices
	LateTimers  bool // some were due after a step's timeout, and so raced with nothing
	Hooked      bool // a call that overlaps others, or a goroutine of the target's, has come to a hook
	Outsiders   bool // goroutines from outside the run ran rewritten code meanwhile
}

var _ run.Scheduler = (*Scheduler)(nil)

// Run calls main as the first task, and ends the others when it returns. The violation is a panic in a
// goroutine that the target has started, or a call of main that never returns.
func (s *Scheduler) Run(env *machine.Env, switched func(script.Switch), main func()) *machine.Violation {
	s.env, s.switched, s.lastID = env, switched, script.MaxGoroutines
	clear(visits)
	hooks := hook.Scheduler(s)
	hook.Install(&hooks)
	done := make(chan struct{})
	// Under the race detector a failed test ends the goroutine that entered the bubble.
	go func() {
		defer close(done)
		defer func() { _ = recover() }() // synctest panics if a goroutine stays blocked in code without hooks
		env.Bubble(func() { s.control(main) })
	}()
	<-done
	if s.Stats.Stuck && env.Picture != nil {
		time.Sleep(outsiderGrace)
	}
	hook.Install(nil)
	s.Stats.Outsiders = s.outsiders.Load()
	return s.violation
}

// outsiderGrace is how long a goroutine outside the run gets to show itself, before a report says that
// nobody could have woken a waiter.
const outsiderGrace = 100 * time.Millisecond

func (s *Scheduler) control(main func()) {
	s.arrival, s.began = make(chan struct{}, 1), time.Now()
	s.main = s.start(0, 0, func() {
		defer func() { s.Enter(); s.over = true }()
		main()
	})
	s.last = s.main
	for s.resume(s.main); ; {
		if s.settle(); s.over {
			break
		}
		if !s.wakeAt.IsZero() {
			s.letTimePass()
		} else if next := s.decide(); next != nil {
			s.resume(next)
		} else if s.wakeAt.IsZero() {
			s.idle()
		}
	}
	s.killAll()
	for _, f := range s.atEnd {
		f()
	}
}

// fail ends the run with a violation.
func (s *Scheduler) fail(v *machine.Violation) {
	if !s.over {
		s.violation, s.over = v, true
	}
}
