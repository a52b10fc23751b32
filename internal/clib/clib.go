// Package clib checks allocators in shared libraries: a malloc family, or the functions of
// include/allocheck.h for an allocator that works inside a region.
//
// A library is loaded only in child processes, since a fault in C cannot be recovered from. A
// program that imports this package serves as such a child by itself. The rules are those of the
// packages malloc and blocks.
package clib

import (
	"context"

	"github.com/allocheck/allocheck/internal/isolate"
	"github.com/allocheck/allocheck/internal/kinds/blocks"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

// Options name a library, and say what it claims. The zero claims of a malloc family are those of
// the C standard.
type Options struct {
	Path   string // or a bare name, for the system's loader to find
	Prefix string // of the malloc family's names

	// Promises are taken as they are, but for Bounded, Concurrent and OwnsCap, which are set below.
	Promises     blocks.Promises
	NeverRefuses bool  // the opposite of Bounded
	Concurrent   *bool // by default true of a malloc family, and false of a region
	NoUsableSize bool  // malloc_usable_size is not to be called
}

// promises returns all that the library claims. concurrent is the default for Concurrent.
func (o *Options) promises(concurrent bool) blocks.Promises {
	p := o.Promises
	if p.Bounded, p.Concurrent = !o.NeverRefuses, concurrent; o.Concurrent != nil {
		p.Concurrent = *o.Concurrent
	}
	return p
}

// A Subject is a library that has been loaded once, and can be checked.
type Subject struct {
	Target  machine.Target // it runs only under Isolate's configuration
	command isolate.Command
}

// Open loads a library in a child, to see what it has.
func Open(ctx context.Context, o Options) (*Subject, error) {
	command, err := childArgs{Options: o}.command()
	if err != nil {
		return nil, err
	}
	target, err := command.Remote(ctx)
	if err != nil {
		return nil, err
	}
	spec, err := target.Spec()
	// Only an allocator in a region has a capacity, and is made anew for each run.
	if command.OneInstance = spec.Params[script.Capacity].Max == 0; command.OneInstance {
		command.Memory = 2 << 30                                                     // it may keep all that it is given back
		command.CutShort = func(t *run.Tally) { t.Counters[len(spec.Counters)-1]++ } // see lossy
	}
	return &Subject{Target: target, command: command}, err
}

// InRegion reports whether the library has the functions of allocheck.h, and is no malloc family.
func (s *Subject) InRegion() bool { return !s.command.OneInstance }

// Isolate sets a configuration to run the subject in child processes.
func (s *Subject) Isolate(ctx context.Context, c *search.Config) {
	if c.Spawn = s.command.Spawner(ctx, s.Target, *c); !s.InRegion() {
		c.Sample = sampleMalloc
	}
}
