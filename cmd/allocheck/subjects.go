package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/allocheck/allocheck/internal/catalog"
	"github.com/allocheck/allocheck/internal/defect"
	"github.com/allocheck/allocheck/internal/isolate"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/search"
)

// A subject is a target that a command is about to check.
type subject struct {
	name   string
	target machine.Target
	// adjust, if set, changes the configuration for this subject, as by setting Spawn.
	adjust func(*search.Config)
}

func (s subject) configure(c search.Config) search.Config {
	if s.adjust != nil {
		s.adjust(&c)
	}
	return c
}

// subjectFlags say what is to be checked, beside the names.
type subjectFlags struct {
	device  string
	isolate bool
	library libraryFlags
	cmd     *cobra.Command // for its context
}

func (f *subjectFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.device, "device", "mock", "the device under the GPU targets: mock or cuda")
	completeFlag(cmd, "device", "mock", "cuda")
	cmd.Flags().BoolVar(&f.isolate, "isolate", false, "run the targets in child processes, as those that can crash or hang always are")
	f.library.add(cmd)
	f.cmd = cmd
}

// isLibrary reports whether the subject is the library of --lib, so that the command takes no name.
func (f *subjectFlags) isLibrary() bool { return f.library.given() }

// resolve returns the named subjects, or with no names, every production target.
func (f *subjectFlags) resolve(names []string) ([]subject, error) {
	if f.device != "mock" && f.device != "cuda" {
		return nil, fmt.Errorf("--device is mock or cuda, not %q", f.device)
	}
	switch {
	case f.device == "cuda" && (f.isolate || f.isLibrary()):
		return nil, errors.New("--device cuda goes with neither --isolate nor --lib")
	case f.isLibrary() && len(names) > 0:
		return nil, fmt.Errorf("--lib is checked by itself, and not with %v", names)
	case f.isLibrary():
		s, err := f.library.open(f.cmd.Context())
		return []subject{s}, err
	}
	if err := f.library.stray(); err != nil {
		return nil, err
	}
	return f.builtIn(names)
}

func (f *subjectFlags) builtIn(names []string) ([]subject, error) {
	entries, err := lookup(names)
	if err != nil {
		return nil, err
	}
	subjects := make([]subject, len(entries))
	for i, e := range entries {
		if f.device == "cuda" && e.OnCUDA != nil {
			if e.Target, err = e.OnCUDA(); err != nil {
				return nil, fmt.Errorf("--device cuda: %w", err)
			}
		}
		subjects[i] = subject{name: e.Name, target: e.Unwrap()}
		if f.isolate || isFatal(e.Name) {
			subjects[i].runInChild(isolate.Command{Kind: builtinChild, Argument: e.Name})
		}
	}
	if f.device == "cuda" && !slices.ContainsFunc(entries, func(e catalog.Entry) bool { return e.OnCUDA != nil }) {
		return nil, fmt.Errorf("--device cuda: none of %v runs on a real device", names)
	}
	return subjects, nil
}

func isFatal(name string) bool {
	return slices.ContainsFunc(defect.All(), func(d defect.Defect) bool { return d.Fatal && name == "defect/"+d.Name })
}

func lookup(names []string) ([]catalog.Entry, error) {
	if len(names) == 0 {
		return catalog.Production(), nil
	}
	var entries []catalog.Entry
	for i, name := range names {
		e, err := catalog.Lookup(name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(names[:i], name) {
			entries = append(entries, e)
		}
	}
	return entries, nil
}
