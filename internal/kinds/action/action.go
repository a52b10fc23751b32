// Package action holds the extra operations that a user may give any kind of target.
package action

import (
	"fmt"
	"strings"
)

// An Action is one more operation of a target: trim, compact, flush a cache.
type Action struct {
	Name   string
	Run    func(arg uint64) error // arg is drawn like a size; an error is a failure
	Resets bool                   // every block or item is gone afterwards
	Max    uint64                 // if not 0, arg lies in 0..Max, whatever MaxSize is
}

// most keeps a machine's verbs within what a machine.Move can index.
const most = 200

// Check says what is wrong with the field Extra of a description, if anything.
func Check(actions []Action) error {
	if len(actions) > most {
		return fmt.Errorf("the field Extra has %d actions, and the limit is %d", len(actions), most)
	}
	for i, a := range actions {
		switch {
		case a.Name == "":
			return fmt.Errorf("the field Extra[%d].Name is empty", i)
		case a.Run == nil:
			return fmt.Errorf("the field Extra[%d].Run is nil (action %q)", i, a.Name)
		case Find(actions[:i], a.Name) != nil:
			return fmt.Errorf("the field Extra[%d].Name repeats %q", i, a.Name)
		}
	}
	return nil
}

// Find returns the action with a name, in either case, or nil.
func Find(actions []Action, name string) *Action {
	for i := range actions {
		if strings.EqualFold(actions[i].Name, name) {
			return &actions[i]
		}
	}
	return nil
}
