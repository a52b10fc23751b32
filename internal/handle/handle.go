// Package handle holds what is inside props.Target and props.Option. Those types are defined as
// these, so this module's packages can convert and open them, and no other can.
package handle

import (
	"io"

	"github.com/allocheck/allocheck/internal/engine"
)

// A Target is the inside of a props.Target.
type Target struct{ target engine.Target }

// Wrap closes a target up.
func Wrap(t engine.Target) Target { return Target{t} }

// Unwrap returns the target, which is nil for the zero Target.
func (t Target) Unwrap() engine.Target { return t.target }

// Settings are what options set.
type Settings struct {
	engine.Config
	Seeded  bool // Config.Seed was given
	Isolate bool
	Trace   io.Reader
}

// An Option is the inside of a props.Option.
type Option struct{ apply func(*Settings) error }

// NewOption returns the option that calls apply.
func NewOption(apply func(*Settings) error) Option { return Option{apply} }

// Apply returns the settings that some options make.
func Apply[O ~struct{ apply func(*Settings) error }](options []O) (Settings, error) {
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
