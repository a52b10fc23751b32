// Package twin builds the running program again, with the hooks of a controlled scheduler in the code under
// test. The go command reads the rewritten files from an overlay, so no file of the user's is changed.
//
// Rewritten packages and twins are kept in the folder allocheck of Go's build cache, under a hash of all that
// they are made from.
package twin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/interleave/hook"
)

// A Program is the test binary to build.
type Program struct {
	Dir     string // where the go command is run
	Package string
	Flags   []string // for building

	original string // the executable that it is to be a twin of, if any
}

// A Twin is a program with hooks.
type Twin struct {
	Path         string
	Instrumented []string // the packages with hooks, or where those are many, their modules
	Native       []string // those that also have C or assembly, each with a word for that
}

// Env is what the environment of a twin needs. One thread is far quicker at handing over, and keeps a
// goroutine that has been woken from running beside its waker.
var Env = []string{hook.TwinVariable + "=1", "GOMAXPROCS=1"}

// Self describes the running program, whose source is in dir.
func Self(dir string) (Program, error) {
	info, ok := debug.ReadBuildInfo()
	if !ok || info.Path == "" || strings.HasPrefix(info.Path, "command-line-arguments") {
		return Program{}, errors.New("the test was built from a list of files, or outside a module")
	}
	p := Program{Dir: dir, Package: strings.TrimSuffix(info.Path, ".test")}
	for _, s := range info.Settings {
		if slices.Contains([]string{"-tags", "-race", "-msan", "-asan", "-ldflags"}, s.Key) {
			p.Flags = append(p.Flags, s.Key+"="+s.Value)
		}
	}
	var err error
	p.original, err = os.Executable()
	return p, err
}

// Build builds the twin of a program, or finds it in the cache.
func Build(ctx context.Context, p Program) (Twin, error) {
	b := &builder{ctx: ctx, Program: p}
	if err := b.load(); err != nil {
		return Twin{}, err
	}
	if err := b.checkOriginal(); err != nil {
		return Twin{}, err
	}
	chosen := b.choose()
	twin := describe(chosen)
	var err error
	twin.Path, err = b.cache.entry(twins, b.key(b.packages...), func(path string) error { return b.build(path, chosen) })
	return twin, err
}

type builder struct {
	ctx context.Context
	Program
	env      goEnv
	packages []*listed
	cache    cache
	salt     string // stands for the rewriter and the flags in keys
}

func (b *builder) build(path string, chosen []*listed) error {
	scratch, err := os.MkdirTemp("", "allocheck")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // it holds only copies
	overlay, err := b.writeOverlay(scratch, chosen)
	if err != nil {
		return err
	}
	args := []string{"test", "-c", "-vet=off"}
	if _, err := b.goCommand(slices.Concat(args, b.buildFlags(), []string{"-overlay=" + overlay, "-o", path, b.Package})...); err != nil {
		return fmt.Errorf("the instrumented code does not build: %w", err)
	}
	return nil
}

// buildFlags overrides what GOFLAGS may say: stories need whole paths, and coverage ignores an overlay.
func (b *builder) buildFlags() []string {
	ldflags := "-ldflags=-w" // which links in half the time
	if i := slices.IndexFunc(b.Flags, func(flag string) bool { return strings.HasPrefix(flag, "-ldflags=") }); i >= 0 {
		ldflags = b.Flags[i]
	}
	return slices.Concat(b.Flags, []string{ldflags, "-trimpath=false", "-cover=false", "-modfile=" + b.env.modfile})
}
