package commands

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Machine is one instance of anything that has commands. The user keeps the model.
//
// props.Machine is an alias of it, so an exported field or method is public. So with Command and Arg.
type Machine struct {
	Commands []Command    // the same names and Args from every open, in any order
	Validate func() error // checks what must hold between commands
	Close    func() error // called once
}

// A Command is one operation of a Machine.
type Command struct {
	Name string // labels it in scripts, where case does not matter
	Args []Arg
	Run  func(args []uint64) error // gets a number for each of Args; an error breaks the rule "command"
}

// ErrSkip is what Run returns, or wraps, when the step does not apply now and has done nothing.
var ErrSkip = errors.New("the command does not apply now")

// An Arg says how one number of a command is drawn. Between, Size and Key make one.
type Arg struct {
	kind   argKind
	lo, hi uint64
}

type argKind uint8

const (
	between argKind = 1 + iota
	size
	key
)

// NumKeys is above every value of a Key.
const NumKeys = 8

// Between is a number from lo to hi.
func Between(lo, hi uint64) Arg { return Arg{between, lo, hi} }

// Size is a number from 0 to most.
func Size(most uint64) Arg { return Arg{size, 0, most} }

// Key is a number below NumKeys.
func Key() Arg { return Arg{key, 0, NumKeys - 1} }

// Min returns the least value of the argument.
func (a Arg) Min() uint64 { return a.lo }

// String returns the call that makes the argument.
func (a Arg) String() string {
	switch a.kind {
	case between:
		return fmt.Sprintf("Between(%d, %d)", a.lo, a.hi)
	case size:
		return fmt.Sprintf("Size(%d)", a.hi)
	case key:
		return "Key()"
	}
	return "Arg{}"
}

func (a Arg) allows(n uint64) bool { return a.lo <= n && n <= a.hi }

const (
	// mostCommands keeps a machine's verbs, two for a command at most, within what a machine.Move can index.
	mostCommands = 120
	// longestName keeps a step within a line of a script.
	longestName = 1000
)

// check says what makes no sense in the description of an instance, if anything.
func (m *Machine) check() error {
	switch n := len(m.Commands); {
	case n == 0:
		return errors.New("the field Machine.Commands is empty")
	case n > mostCommands:
		return fmt.Errorf("the field Machine.Commands has %d commands, and the limit is %d", n, mostCommands)
	}
	for i, c := range m.Commands {
		if fault := c.fault(m.Commands[:i]); fault != "" {
			return fmt.Errorf("the field Machine.Commands[%d].%s", i, fault)
		}
	}
	return nil
}

// fault names a field that makes no sense and says why, or returns "".
func (c *Command) fault(earlier []Command) string {
	switch {
	case c.Name == "":
		return "Name is empty"
	case len(c.Name) > longestName:
		return fmt.Sprintf("Name has %d bytes, and the limit is %d", len(c.Name), longestName)
	case find(earlier, c.Name) >= 0:
		return fmt.Sprintf("Name repeats %q, and case does not tell names apart", c.Name)
	case c.Run == nil:
		return fmt.Sprintf("Run is nil (command %q)", c.Name)
	}
	for i, a := range c.Args {
		switch {
		case a.kind == 0:
			return fmt.Sprintf("Args[%d] is the zero Arg: make one with Between, Size or Key (command %q)", i, c.Name)
		case a.lo > a.hi:
			return fmt.Sprintf("Args[%d] is %v, which holds no number (command %q)", i, a, c.Name)
		}
	}
	return ""
}

// checkSame says how the commands of an instance differ from those of an earlier one, if they do. A
// script must mean the same at every capacity, or it could not be shrunk.
func (m *Machine) checkSame(earlier []Command) error {
	const must = "every open must give the same names and Args"
	for i, c := range m.Commands {
		switch at := find(earlier, c.Name); {
		case at < 0:
			return fmt.Errorf("the field Machine.Commands[%d].Name is %q, which an earlier open lacked: %s", i, c.Name, must)
		case !slices.Equal(c.Args, earlier[at].Args):
			return fmt.Errorf("the field Machine.Commands[%d].Args is %v, and from an earlier open it was %v (command %q): %s",
				i, c.Args, earlier[at].Args, c.Name, must)
		}
	}
	for _, c := range earlier {
		if find(m.Commands, c.Name) < 0 {
			return fmt.Errorf("the field Machine.Commands lacks %q, which an earlier open gave: %s", c.Name, must)
		}
	}
	return nil
}

// find returns the index of the command with a name, in either case, or -1.
func find(commands []Command, name string) int {
	return slices.IndexFunc(commands, func(c Command) bool { return strings.EqualFold(c.Name, name) })
}
