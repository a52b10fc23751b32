package commands

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/gocode"
	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/collector"
	"github.com/allocheck/allocheck/internal/kinds/commands/commanddef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/script"
)

// commandHelper is the function through which the statements run commands. A script knows them only by name.
const commandHelper = `func(name string, args ...uint64) error {
	for _, c := range m.Commands {
		if strings.EqualFold(c.Name, name) {%s
			return c.Run(args)
		}
	}
	panic("there is no command " + name)
}`

// leastArgs gives the arguments that no step has set their least values.
const leastArgs = `
			args = append(args, make([]uint64, len(c.Args)-len(args))...)
			for i, arg := range c.Args {
				args[i] = max(args[i], arg.Min())
			}`

// WriteCode implements gocode.Target.
func (t *Target) WriteCode(w *gocode.Writer) {
	w.Open("m")
	unset := ""
	if slices.ContainsFunc(w.Script.Steps, t.mayHaveLaterArgs) {
		unset = leastArgs
	}
	w.Helper("command", fmt.Sprintf(commandHelper, unset))
	later := map[string][]uint64{}
	for _, s := range w.Steps() {
		switch name := strings.ToLower(s.Label); {
		case s.Op == commanddef.SetArg:
			later[name] = withArg(later[name], int(s.Args[0]-script.MaxArgs), s.Args[1])
		case commanddef.IsCommand(s.Op):
			call := fmt.Sprintf("%q", s.Label)
			for _, n := range slices.Concat(s.Args[:s.Op.NumArgs()], later[name]) {
				call += fmt.Sprint(", ", n)
			}
			w.Assign("err", "command(%s)", call)
		case s.Op == commondef.Collect:
			collector.WriteCode(w, "m")
		default:
			action.WriteStep(w, "m", s)
		}
	}
}

// mayHaveLaterArgs is true if in doubt, as in a process that has left the opening of instances to a child.
func (t *Target) mayHaveLaterArgs(s script.Step) bool {
	first := t.first.Load()
	return s.Op == commanddef.Command3 &&
		(first == nil || slices.ContainsFunc(*first, func(c Command) bool { return len(c.Args) > script.MaxArgs }))
}

func withArg(args []uint64, i int, value uint64) []uint64 {
	args = append(args, make([]uint64, max(i+1-len(args), 0))...)
	args[i] = value
	return args
}
