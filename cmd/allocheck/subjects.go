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
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

// The devices, as the flag and the results name them.
const (
	mockDevice = "mock"
	cudaDevice = "cuda"
	noDevice   = "none"
)

// A subject is a target that a command is about to check.
type subject struct {
	name, about string
	target      machine.Target
	device      string           // the one that it runs on, or "" if it needs none
	arguments   []string         // those that name it to replay
	promises    []script.Promise // of a library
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
	cmd     *cobra.Command // for its context and its output
}

func (f *subjectFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.device, "device", mockDevice, "the device under the GPU targets: mock or cuda")
	completeFlag(cmd, "device", mockDevice, cudaDevice)
	cmd.Flags().BoolVar(&f.isolate, "isolate", false, "run the targets in child processes, as those that can crash or hang always are")
	f.library.add(cmd)
	f.cmd = cmd
}

// isLibrary reports whether the subjects are the libraries of --lib, so that the command takes no name.
func (f *subjectFlags) isLibrary() bool { return f.library.given() }

// resolve returns the named subjects, or with no names, every production target.
func (f *subjectFlags) resolve(names []string) ([]subject, error) {
	if f.device != mockDevice && f.device != cudaDevice {
		return nil, fmt.Errorf("--device is mock or cuda, not %q", f.device)
	}
	switch {
	case f.device == cudaDevice && (f.isolate || f.isLibrary()):
		return nil, errors.New("--device cuda goes with neither --isolate nor --lib")
	case f.isLibrary() && len(names) > 0:
		return nil, fmt.Errorf("--lib is checked by itself, and not with %v", names)
	case f.isLibrary():
		return f.library.open(f.cmd.Context())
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
	if f.device == cudaDevice && !slices.ContainsFunc(entries, func(e catalog.Entry) bool { return e.OnCUDA != nil }) {
		return nil, fmt.Errorf("--device cuda: none of %v runs on a real device", names)
	}
	subjects := make([]subject, len(entries))
	for i, e := range entries {
		if subjects[i], err = f.subjectOf(e); err != nil {
			return nil, err
		}
	}
	for _, s := range subjects {
		if f.device == cudaDevice && s.device == mockDevice {
			fmt.Fprintf(f.cmd.ErrOrStderr(), "warning: %s cannot run on cuda, and runs on the mock\n", s.name)
		}
	}
	return subjects, nil
}

func (f *subjectFlags) subjectOf(e catalog.Entry) (_ subject, err error) {
	s := subject{name: e.Name, about: e.About, arguments: []string{e.Name}}
	switch {
	case f.device == cudaDevice && e.OnCUDA != nil:
		if e.Target, err = e.OnCUDA(); err != nil {
			return s, fmt.Errorf("--device cuda: %w", err)
		}
		s.device, s.arguments = cudaDevice, append(s.arguments, "--device="+cudaDevice)
	case e.UsesDevice():
		s.device = mockDevice
	}
	if s.target = e.Unwrap(); f.isolate {
		s.arguments = append(s.arguments, "--isolate")
	}
	if f.isolate || isFatal(e.Name) {
		s.runInChild(isolate.Command{Kind: builtinChild, Argument: e.Name})
	}
	return s, nil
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
