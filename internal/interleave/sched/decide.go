package sched

import (
	"slices"

	"github.com/allocheck/allocheck/internal/script"
)

// A Strategy decides how a run goes on.
type Strategy interface {
	// Choose returns an index in c.Options. It must not keep c.
	Choose(c *Choice) int
}

// A Choice is a point at which a run can go on in several ways.
type Choice struct {
	Index   int // among the choices of the run
	Kind    ChoiceKind
	InSteps bool // it comes after open and before the teardown
	Last    int  // the task that ran last
	// Options are as in script.Switch. The first is the default, which a schedule leaves out: the task that
	// is running if it can go on, or else the next in a circle.
	Options []int
}

// A ChoiceKind says what has led to a choice.
type ChoiceKind uint8

// The kinds.
const (
	AfterStop  ChoiceKind = iota // the last task has ended, or has to wait
	AtAccess                     // it could go on, and is the first option
	AfterSpin                    // it has spun for a while, and is the last task among the options, if at all
	AmongCases                   // the options are no tasks, but such as the cases of a select
)

// Preempts reports whether an option counts as a preemption. To let a spin go on does, or an enumeration
// would not end.
func (c *Choice) Preempts(option int) bool {
	return option > 0 && (c.Kind == AtAccess || c.Kind == AfterSpin) || c.Options[option] == script.TimePasses
}

// MostChoices is how many a strategy makes in a run. The rest take their default.
const MostChoices = 4096

// nobody is the option to leave it to the controller, where all who could run have spun.
const nobody = -1

type choices struct {
	choice      Choice
	options     []int
	rotation    int
	inSteps     bool
	interrupted bool // time has passed since the last task ran, so it has no more right to go on than another

	awaited  func() bool // what the main task waits for, if that is other tasks
	settling bool        // it also goes on when they cannot
}

// decide returns the task that goes on. It returns nil if time is to pass, or nobody can run.
func (s *Scheduler) decide() *task {
	if s.awaited != nil && s.awaited() {
		return s.main
	}
	options, kind, last := s.runnable(), AfterStop, s.last
	switch {
	case last.justSpun:
		if last.justSpun, kind = false, AfterSpin; len(options) == 0 {
			options = append(options, nobody)
		}
		if !s.patient && (len(s.tasks) > 1 || s.unsettled) {
			options = append(options, last.id)
		}
	case len(options) == 0:
		options = append(options, nobody)
	case options[0] == last.id && !s.interrupted:
		kind = AtAccess
	}
	deadline := s.nextDeadline()
	if !deadline.IsZero() && options[0] != nobody {
		options = append(options, script.TimePasses)
	}
	s.options = options
	id := s.choose(kind, options)
	if kind == AfterSpin && id != last.id && !s.patient {
		last.allowance = firstAllowance // or it would spin that long after each step of another
	}
	switch {
	case id == script.TimePasses:
		s.wakeAt = deadline
	case id == last.id:
		if kind == AfterSpin {
			last.spinLonger()
		}
		return last
	case id != nobody:
		return s.tasks[slices.IndexFunc(s.tasks, func(t *task) bool { return t.id == id })]
	case s.settling:
		return s.main
	}
	return nil
}

// runnable lists the tasks that can go on, in a circle from the last that ran.
func (s *Scheduler) runnable() []int {
	ids, first := s.options[:0], max(slices.Index(s.tasks, s.last), 0)
	for i := range s.tasks {
		if t := s.tasks[(first+i)%len(s.tasks)]; !s.isIdle(t) && s.canRun(t) {
			ids = append(ids, t.id)
		}
	}
	return ids
}

func (s *Scheduler) canRun(t *task) bool {
	return !t.isBlocked && (t != s.main || s.awaited == nil) && (t.ready == nil || t.ready())
}

func (s *Scheduler) choose(kind ChoiceKind, options []int) int {
	if len(options) == 1 || s.patient && s.last.spinning {
		return options[0]
	}
	if s.Stats.Choices == MostChoices {
		s.Stats.Capped = true
		return options[0]
	}
	s.choice = Choice{Index: s.Stats.Choices, Kind: kind, InSteps: s.inSteps, Last: s.last.id, Options: options}
	if s.Stats.Choices++; kind == AmongCases {
		s.Stats.Cases++
	}
	option := s.Strategy.Choose(&s.choice)
	if option > 0 {
		s.switched(script.Switch{At: s.choice.Index, To: options[option]})
	}
	if s.choice.Preempts(option) {
		s.Stats.Preemptions++
	}
	return options[option]
}
