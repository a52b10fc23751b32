// Package catalog names the built-in targets: the production allocators, and the known defects.
// Each file registers the targets of one package.
package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/defect"
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/props"
)

// An Entry is a built-in target.
type Entry struct {
	Name   string
	About  string
	Target props.Target
	// OnCUDA, for a target that needs a device, returns it on the real driver in place of the mock.
	OnCUDA func() (props.Target, error)
}

// Unwrap returns the entry's target as the packages below props take it.
func (e Entry) Unwrap() machine.Target { return handle.Target(e.Target).Unwrap() }

// UsesDevice reports whether the target needs a device, which is the mock unless it comes from OnCUDA.
func (e Entry) UsesDevice() bool {
	spec, err := e.Unwrap().Spec()
	return e.OnCUDA != nil || err == nil && spec.Params[script.Seed].Max > 0 // a script's seed is the mock's schedule
}

// wrap is the reverse of Unwrap.
func wrap(t machine.Target) props.Target { return props.Target(handle.Wrap(t)) }

var production []Entry

// register adds a production target. Files call it from init.
func register(e Entry) { production = append(production, e) }

// Production returns the targets that must pass, in order of name.
func Production() []Entry {
	return slices.SortedFunc(slices.Values(production), func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
}

// All returns the production targets and then the defects.
func All() []Entry {
	all := Production()
	for _, d := range defect.All() {
		all = append(all, Entry{Name: "defect/" + d.Name, About: d.About, Target: d.Target})
	}
	return all
}

// Lookup finds a target by name.
func Lookup(name string) (Entry, error) {
	for _, e := range All() {
		if e.Name == name {
			return e, nil
		}
	}
	return Entry{}, fmt.Errorf("there is no target %q; `allocheck list` names them", name)
}
