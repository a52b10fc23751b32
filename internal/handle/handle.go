// Package handle holds what is inside props.Target and props.Option. Those types are defined as
// these, so this module's packages can convert and open them, and no other can.
package handle

import (
	"io"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/search"
)

// A Target is the inside of a props.Target.
type Target struct{ target machine.Target }

// Wrap closes a target up.
func Wrap(t machine.Target) Target { return Target{t} }

// Unwrap returns the target, which is nil for the zero Target.
func (t Target) Unwrap() machine.Target { return t.target }

// Settings are what options set.
type Settings struct {
	search.Config
	Seeded  bool // Config.Seed was given
	Isolate bool
	Trace   io.Reader
}

// An Option is the inside of a props.Option.
type Option struct{ apply func(*Settings) error }

// NewOption returns the option that calls apply.
func NewOption(apply func(*Settings) error) Option { return Option{apply} }

// AnyOption is Option, or a type that is defined as it.
type AnyOption interface {
	~struct{ apply func(*Settings) error }
}

// Apply returns the settings that some options make.
func Apply[O AnyOption](options []O) (Settings, error) {
	var s Settings
	for _, o := range options {
		if apply := Option(o).apply; apply != nil {
			if err := apply(&s); err != nil {
				return s, err
			}
		}
	}
	return s, nil
}
