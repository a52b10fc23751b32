// Package commands checks anything that the user describes as named commands on numbers.
//
// The user keeps the model, so the only judgement is whether a call returns an error. The work here is
// in the choices: nothing is known of what a command does, so each run has a style of its own (style.go),
// and aims numbers at the capacity and at those of earlier steps (aim.go).
package commands

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A Target is the machine.Target of a Machine. A script's variant is the style in which its steps were
// drawn. It changes nothing that they do, so shrinking takes it to 0.
type Target struct {
	open  func(capacity int) (Machine, error)
	first atomic.Pointer[[]Command] // of the first instance, without their Run
}

// New returns the target for the machines that open makes.
func New(open func(capacity int) (Machine, error)) *Target { return &Target{open: open} }

const maxCapacity = 4096

const (
	counterRan = iota
	counterSkipped
	counterLongest
)

// Spec implements machine.Target.
func (t *Target) Spec() (machine.Spec, error) {
	if t.open == nil {
		return machine.Spec{}, errors.New("the open function is nil")
	}
	spec := machine.Spec{
		Counters: []machine.Counter{
			counterRan:     {Name: "commands run"},
			counterSkipped: {Name: "commands skipped"},
			counterLongest: {Name: "most commands in a run", Peak: true},
		},
		Fields:    map[script.Op]string{commondef.Validate: "Validate"},
		Ungranted: "the Run of every command returned ErrSkip",
	}
	spec.Params[script.Capacity] = script.Range{Min: 1, Max: maxCapacity, Step: 1}
	spec.Params[script.Variant] = script.Range{Max: math.MaxUint16, Step: 1}
	return spec, nil
}

// Open implements machine.Target.
func (t *Target) Open(env *machine.Env, p script.Params) (machine.Machine, error) {
	capacity := p[script.Capacity]
	user, err := t.open(int(capacity))
	if err != nil {
		return nil, fmt.Errorf("open with capacity %d (it gets 1 to %d): %w", capacity, maxCapacity, err)
	}
	if env.WantsCode() {
		env.NoteCode(t.open, user)
	}
	if err = t.check(&user); err != nil {
		if user.Close != nil {
			err = errors.Join(err, user.Close())
		}
		return nil, err
	}
	// A seed gives the same steps even if the commands come out of a map.
	user.Commands = slices.SortedFunc(slices.Values(user.Commands), func(a, b Command) int { return strings.Compare(a.Name, b.Name) })
	return &commandMachine{env: env, user: user, capacity: capacity, style: styleOf(p[script.Variant], len(user.Commands))}, nil
}

func (t *Target) check(user *Machine) error {
	if err := user.check(); err != nil {
		return err
	}
	if t.first.Load() == nil {
		var first []Command
		for _, c := range user.Commands {
			first = append(first, Command{Name: c.Name, Args: slices.Clone(c.Args)})
		}
		t.first.CompareAndSwap(nil, &first)
	}
	return user.checkSame(*t.first.Load())
}
