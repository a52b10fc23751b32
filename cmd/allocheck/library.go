package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/allocheck/allocheck/internal/clib"
	"github.com/allocheck/allocheck/internal/kinds/blocks"
	"github.com/allocheck/allocheck/internal/search"
)

// libraryFlags name some C libraries, and give the promises of them all.
type libraryFlags struct {
	paths, prefixes                 []string
	options                         clib.Options
	bounded, concurrent, usableSize bool
	// promises has the flags that a script may set. None of them may name anything to load or to call.
	promises *pflag.FlagSet
}

var (
	fitNames   = []string{blocks.NoFit: "none", blocks.AnyFit: "any", blocks.FirstFit: "first", blocks.BestFit: "best", blocks.WorstFit: "worst"}
	orderNames = []string{blocks.AnyOrder: "any", blocks.OldestFirst: "oldest", blocks.NewestFirst: "newest"}
)

func (f *libraryFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.paths, "lib", nil, "check the shared library `FILE`: its malloc family, or its functions of allocheck.h; run takes several")
	cmd.Flags().StringArrayVar(&f.prefixes, "prefix", nil, "with --lib: `TEXT` before the names of malloc and the rest, such as mi_; one for all, or one for each")

	f.promises = pflag.NewFlagSet("promises", pflag.ContinueOnError)
	flags, p := f.promises, &f.options.Promises
	flags.Var((*sizeFlag)(&p.Align), "align", "promise of --lib: every block is aligned to this (default for malloc: as C requires)")
	flags.Var((*sizeFlag)(&p.MaxSize), "max-size", "promise of --lib: no larger request is made")
	flags.Var((*sizeFlag)(&p.MaxAlign), "max-align", "promise of --lib: no larger alignment is asked for (default 64KiB, or 4096 in a region)")
	flags.IntVar(&p.MaxBlocks, "max-blocks", 0, "promise of --lib: no more than `N` blocks are live at once")
	flags.BoolVar(&p.NoZeroSize, "no-zero-size", false, "promise of --lib: no request for 0 bytes is made")
	flags.Var(choiceValue[blocks.Order]{&p.FreeOrder, orderNames}, "free-order", "promise of --lib: which block may be freed next")
	flags.BoolVar(&f.bounded, "bounded", true, "promise of --lib: it may refuse a request")
	flags.BoolVar(&f.concurrent, "concurrent", false, "promise of --lib: it is safe for threads (default true for malloc, false in a region)")
	flags.BoolVar(&f.usableSize, "usable-size", true, "promise of --lib: all that malloc_usable_size reports may be written")
	flags.BoolVar(&p.Recovers, "recovers", false, "promise of --lib: once empty again, it grants what it granted when new")
	flags.BoolVar(&p.Zeroed, "zeroed", false, "promise of --lib: every new block reads as zero")
	flags.BoolVar(&p.ReallocKeepsAlign, "realloc-keeps-align", false, "promise of --lib: a moved block keeps the alignment that it was given")

	flags.Var((*sizeFlag)(&p.MinCapacity), "min-capacity", "promise of --lib in a region: the smallest region (default 256)")
	flags.Var((*sizeFlag)(&p.MaxCapacity), "max-capacity", "promise of --lib in a region: the largest region (default 1MiB)")
	flags.Var(choiceValue[blocks.Fit]{&p.Fit, fitNames}, "fit", "promise of --lib in a region: which hole it chooses")
	flags.Var((*sizeFlag)(&p.Granule), "granule", "promise of --lib in a region: regions, and for --fit blocks, are multiples of this")
	flags.Var((*sizeFlag)(&p.Overhead), "overhead", "promise of --lib in a region: for --fit, the bytes before each block")
	flags.Var((*sizeFlag)(&p.MinHole), "min-hole", "promise of --lib in a region: for --fit, a smaller remainder stays with its block")
	cmd.Flags().AddFlagSet(flags)
	completeFlag(cmd, "fit", fitNames...)
	completeFlag(cmd, "free-order", orderNames...)
}

func (f *libraryFlags) given() bool { return len(f.paths) > 0 }

// stray returns an error if one of the flags was given without --lib.
func (f *libraryFlags) stray() error {
	if len(f.prefixes) > 0 {
		return errors.New("--prefix needs --lib")
	}
	if given := f.givenPromises(); len(given) > 0 {
		return fmt.Errorf("--%s needs --lib: the built-in targets make their own promises", given[0].Name)
	}
	return nil
}

// A library is one --lib with its --prefix.
type library struct{ path, prefix string }

// libraries returns each library that the flags name, once.
func (f *libraryFlags) libraries() ([]library, error) {
	if n := len(f.prefixes); n > 1 && len(f.paths) > 1 && n != len(f.paths) {
		return nil, fmt.Errorf("there are %d of --prefix and %d of --lib: give one prefix for all libraries, or one for each in order", n, len(f.paths))
	}
	var all []library
	for i, path := range f.paths {
		l := library{path: path}
		if n := len(f.prefixes); n == len(f.paths) {
			l.prefix = f.prefixes[i]
		} else if n > 0 {
			l.prefix = f.prefixes[n-1]
		}
		if path == "" {
			return nil, errors.New("--lib needs a file")
		}
		if !slices.Contains(all, l) {
			all = append(all, l)
		}
	}
	return all, nil
}

// nameAmong returns the name of the library's file, or as much more as tells it from the others.
func (l library) nameAmong(all []library) string {
	name := filepath.Base(l.path)
	if slices.ContainsFunc(all, func(o library) bool { return o.path != l.path && filepath.Base(o.path) == name }) {
		name = l.path
	}
	if l.prefix != "" && slices.ContainsFunc(all, func(o library) bool { return o.path == l.path && o != l }) {
		name += ":" + l.prefix
	}
	return name
}

func (l library) arguments() []string {
	if l.prefix == "" {
		return []string{"--lib", l.path}
	}
	return []string{"--lib", l.path, "--prefix", l.prefix}
}

// open loads every library, so that a wrong one is refused before any is checked.
func (f *libraryFlags) open(ctx context.Context) ([]subject, error) {
	all, err := f.libraries()
	if err != nil {
		return nil, err
	}
	o := f.options
	if o.NeverRefuses, o.NoUsableSize = !f.bounded, !f.usableSize; f.promises.Changed("concurrent") {
		o.Concurrent = &f.concurrent
	}
	subjects := make([]subject, len(all))
	for i, l := range all {
		o.Path, o.Prefix = l.path, l.prefix
		lib, err := clib.Open(ctx, o)
		if err != nil {
			return nil, fmt.Errorf("--lib %s: %w", l.path, err)
		}
		subjects[i] = subject{
			name: l.nameAmong(all), target: lib.Target, arguments: l.arguments(), promises: f.givenPromises(),
			adjust: func(c *search.Config) { lib.Isolate(ctx, c) },
		}
	}
	return subjects, nil
}

// A choiceValue is a flag that takes one of some names, and stores its index.
type choiceValue[N ~int] struct {
	index *N
	names []string
}

func (v choiceValue[N]) Type() string   { return strings.Join(v.names, "|") }
func (v choiceValue[N]) String() string { return v.names[*v.index] }

func (v choiceValue[N]) Set(text string) error {
	i := slices.Index(v.names, text)
	if i < 0 {
		return fmt.Errorf("it is none of %s", strings.Join(v.names, ", "))
	}
	*v.index = N(i)
	return nil
}
