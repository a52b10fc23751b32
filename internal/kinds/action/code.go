package action

import (
	"github.com/allocheck/allocheck/internal/gocode"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/script"
)

// WriteHelper writes the function through which WriteStep calls the actions of an instance. A script
// knows them only by name.
func WriteHelper(w *gocode.Writer, instance string) {
	w.Helper("action", `func(name string, arg uint64) error {
	for _, extra := range `+instance+`.Extra {
		if strings.EqualFold(extra.Name, name) {
			return extra.Run(arg)
		}
	}
	panic("there is no action " + name)
}`)
}

// WriteStep writes an action, a validate or a close, which all kinds call alike, and ignores any other
// step. Their rules are shown by err != nil.
func WriteStep(w *gocode.Writer, instance string, s script.Step) {
	switch s.Op {
	case commondef.Action:
		w.Assign("err", "action(%q, %d)", s.Label, s.Args[0])
	case commondef.Validate:
		w.Assign("err", "%s.Validate()", instance)
	case commondef.Close:
		w.Assign("err", "%s.Close()", instance)
	}
}
