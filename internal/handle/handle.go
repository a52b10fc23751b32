// Package handle holds what is inside props.Target and props.Option. Those types are defined as
// these, so this module's packages can convert and open them, and no other can.
package handle

import (
	"context"
	"io"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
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
	Seeded      bool // Config.Seed was given
	Isolate     bool
	Interleaved bool // Config.Interleave is to be set
	Trace       io.Reader
	Diversion   *Diversion
}

// A Diversion is for our own tests and measurements, which expect failures. Check then reads and saves no
// script, and gives them its report.
type Diversion struct {
	Replay *script.Script // if set, in place of a search
	Report func(search.Report)
}

// Run checks a target.
func (d *Diversion) Run(ctx context.Context, t machine.Target, c search.Config) (err error) {
	var r search.Report
	if d.Replay != nil {
		r, err = search.Replay(ctx, t, c, *d.Replay, false)
	} else {
		r, err = search.Search(ctx, t, c)
	}
	d.Report(r)
	return err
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
