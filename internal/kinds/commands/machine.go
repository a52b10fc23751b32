package commands

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/collector"
	"github.com/allocheck/allocheck/internal/kinds/commands/commanddef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A commandMachine is one instance of the user's Machine.
type commandMachine struct {
	env      *machine.Env
	user     Machine
	capacity uint64
	style    style

	later         map[laterArg]uint64 // what set-arg has set
	keys, numbers history
	ran           int
	validated     bool // by the last step
	closed        bool
}

// A laterArg is an argument that a step has no room for.
type laterArg struct {
	command string
	index   int
}

// commandOf returns the command that a step runs or sets an argument of, or nil.
func (m *commandMachine) commandOf(s *script.Step) *Command {
	i := find(m.user.Commands, s.Label)
	if i < 0 {
		return nil
	}
	c := &m.user.Commands[i]
	if s.Op == commanddef.CommandOf(len(c.Args)) || s.Op == commanddef.SetArg && len(c.Args) > script.MaxArgs {
		return c
	}
	return nil
}

func (m *commandMachine) Apply(s *script.Step) (machine.Outcome, *machine.Violation) {
	switch c := m.commandOf(s); {
	case m.closed:
	case s.Op == commondef.Close:
		m.closed = true
		m.draw(nil, nil)
		return machine.Done, action.Close(m.env, m.user.Close)
	case s.Op == commondef.Validate && m.user.Validate != nil:
		m.validated = true
		m.env.AddWork(uint64(m.ran)) // it may look at all that the commands have made
		m.draw(nil, nil)
		return machine.Done, action.Validate(m.env, m.user.Validate)
	case s.Op == commondef.Collect:
		m.validated = false // a finalizer may have changed it
		m.draw(nil, nil)
		return collector.Collect(m.env), nil
	case c == nil:
	case s.Op == commanddef.SetArg:
		return m.setArg(c, s.Args[0], s.Args[1]), nil
	default:
		return m.run(c, s)
	}
	return machine.Skipped, nil
}

func (m *commandMachine) setArg(c *Command, index, value uint64) machine.Outcome {
	if index < script.MaxArgs || index >= uint64(len(c.Args)) || !c.Args[index].allows(value) {
		return machine.Skipped
	}
	if m.later == nil {
		m.later = map[laterArg]uint64{}
	}
	m.later[laterArg{c.Name, int(index)}] = value
	m.draw(nil, nil)
	return machine.Done
}

// run skips a step whose numbers are out of range. To bring them into it would make the script say one
// thing while the command got another.
func (m *commandMachine) run(c *Command, s *script.Step) (machine.Outcome, *machine.Violation) {
	args := make([]uint64, len(c.Args))
	copy(args, s.Args[:])
	for i, a := range c.Args {
		if i >= script.MaxArgs {
			args[i] = max(m.later[laterArg{c.Name, i}], a.lo)
		}
		if !a.allows(args[i]) {
			return machine.Skipped, nil
		}
	}
	m.draw(c, args)
	err := c.Run(slices.Clone(args))
	if errors.Is(err, ErrSkip) {
		m.env.Count(counterSkipped, 1)
		return machine.Skipped, nil
	}
	m.remember(c, args)
	if err != nil {
		return machine.Done, commanddef.RuleCommand.Broke("%s: %v", callText(c, args), err).ShownBy("err != nil && !errors.Is(err, props.ErrSkip)")
	}
	return machine.Done, nil
}

func (m *commandMachine) remember(c *Command, args []uint64) {
	// A size may be that of real memory, or only a number, so it counts as work up to a point.
	const mostWork = 4 << 10
	m.ran, m.validated = m.ran+1, false
	m.env.Count(counterRan, 1)
	m.env.Peak(counterLongest, m.ran)
	for i, a := range c.Args {
		switch {
		case a.kind == key:
			m.keys.add(args[i])
		case !a.few():
			m.numbers.add(args[i])
		}
		if a.kind == size {
			m.env.AddWork(min(args[i]/4, mostWork))
		}
	}
}

func callText(c *Command, args []uint64) string {
	return fmt.Sprintf("%s(%s)", c.Name, strings.ReplaceAll(strings.Trim(fmt.Sprint(args), "[]"), " ", ", "))
}

// draw puts a step in the lane of its first key, or else of its command. c is nil for any other step.
func (m *commandMachine) draw(c *Command, args []uint64) {
	picture := m.env.Picture
	if picture == nil {
		return
	}
	lane := ""
	if c != nil {
		lane = script.Comment(c.Name)
		if i := slices.Index(c.Args, Key()); i >= 0 {
			lane = fmt.Sprint("key ", args[i])
		}
		if len(args) > script.MaxArgs {
			picture.Note(callText(c, args))
		}
	}
	picture.StepLane(lane)
}

// Audit has nothing to do. Validate is always a step, since it may change the target, and a script must
// hold every call.
func (m *commandMachine) Audit() *machine.Violation { return nil }

func (m *commandMachine) NextTeardownStep() (script.Step, bool) {
	if m.user.Validate != nil && !m.validated {
		return script.Step{Op: commondef.Validate}, !m.closed
	}
	return script.Step{Op: commondef.Close}, !m.closed
}

func (m *commandMachine) TeardownSteps() int { return 2 }

func (m *commandMachine) Abort() {
	if !m.closed && m.user.Close != nil {
		m.closed = true
		_ = m.user.Close() // the run has failed already
	}
}
