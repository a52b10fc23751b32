// Package clib checks allocators in shared libraries: a malloc family, or the functions of
// include/allocheck.h for an allocator that works inside a region.
//
// A library is loaded only in child processes, since a fault in C cannot be recovered from. A
// program that imports this package serves as such a child by itself.
package clib

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/allocheck/allocheck/internal/isolate"
	"github.com/allocheck/allocheck/internal/kinds/blocks"
	"github.com/allocheck/allocheck/internal/machine"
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

func (o *Options) promises(concurrent bool) blocks.Promises {
	p := o.Promises
	if p.Bounded, p.Concurrent = !o.NeverRefuses, concurrent; o.Concurrent != nil {
		p.Concurrent = *o.Concurrent
	}
	return p
}

const childKind = "library"

// An order is what a child is started with.
type order struct {
	Options
	Spool    string // for Measure, the file of the steps
	Capacity uint64 // and the size of the region
}

func init() {
	isolate.Register(childKind, func(argument string) (machine.Target, error) {
		var o order
		if err := json.Unmarshal([]byte(argument), &o); err != nil {
			return nil, err
		}
		lib, err := load(o.Path, o.Prefix)
		switch {
		case err != nil:
			return nil, err
		case o.Spool != "":
			return openMeter(lib, &o)
		case lib.inRegion():
			return newRegionTarget(lib, &o.Options)
		}
		return newMallocTarget(lib, &o.Options)
	})
}

func (o order) command() (isolate.Command, error) {
	// The loader takes a name without a slash for that of a system library.
	info, err := os.Stat(o.Path)
	switch {
	case err == nil && !info.Mode().IsRegular():
		err = fmt.Errorf("%s is not a file", o.Path)
	case err == nil:
		o.Path, err = filepath.Abs(o.Path)
	case o.Path != "" && !strings.ContainsRune(o.Path, filepath.Separator):
		err = nil
	}
	argument, jsonErr := json.Marshal(o)
	// jemalloc needs more thread-local storage than the loader keeps for a library opened late.
	tunables := strings.TrimSuffix("glibc.rtld.optional_static_tls=65536:"+os.Getenv("GLIBC_TUNABLES"), ":")
	return isolate.Command{
		Kind: childKind, Argument: string(argument), Env: []string{"GLIBC_TUNABLES=" + tunables}, Reserves: true,
	}, errors.Join(err, jsonErr)
}

// A Subject is a library that has been found fit to check.
type Subject struct {
	Target  machine.Target // it runs only under Isolate's configuration
	command isolate.Command
}

// Open loads a library in a child, to see what it has.
func Open(ctx context.Context, o Options) (*Subject, error) {
	command, err := order{Options: o}.command()
	if err != nil {
		return nil, err
	}
	target, err := command.Remote(ctx)
	if err != nil {
		return nil, err
	}
	spec, err := target.Spec()
	// Only a region is made anew for each run.
	if command.OneInstance = spec.Params[script.Capacity].Max == 0; command.OneInstance {
		command.Memory = 2 << 30 // it may keep all that it is given back
	}
	return &Subject{Target: target, command: command}, err
}

// Isolate sets a configuration to run the subject in child processes.
func (s *Subject) Isolate(ctx context.Context, c *search.Config) {
	spawn := s.command.Spawner(ctx, s.Target, *c)
	c.Spawn = func() (search.Executor, error) {
		x, err := spawn()
		if err != nil || !s.command.OneInstance {
			return x, err
		}
		return &mallocExecutor{Executor: x}, nil
	}
}
