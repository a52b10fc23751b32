package fuzzers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// An Engine is a coverage-guided fuzzer.
type Engine string

// The engines.
const (
	Native    Engine = "native"
	GoFuzz    Engine = "go-fuzz"
	LibFuzzer Engine = "libfuzzer"
)

// ErrMissing is the error of a build that lacks a tool.
var ErrMissing = errors.New("a tool is missing")

// A Program is a package built for one engine. It holds all of the package's fuzz functions.
type Program struct {
	Engine  Engine
	Path    string // a test binary, go-fuzz's archive, or libFuzzer's executable
	Driver  string // the go-fuzz command
	Harness bool   // as in its Package
}

// Build builds a package for an engine, in dir.
func Build(ctx context.Context, engine Engine, p *Package, dir string) (*Program, error) {
	program := &Program{Engine: engine, Harness: p.Harness, Path: filepath.Join(dir, string(engine)+"-"+strings.ReplaceAll(p.ImportPath, "/", "_"))}
	if engine == Native {
		_, err := Output(ctx, p.Dir, "go", append([]string{"test", "-c", "-vet=off", "-o", program.Path}, nativeFlags(p)...)...)
		return program, err
	}
	builder, err := tool(ctx, p, "go-fuzz-build")
	if err != nil {
		return nil, err
	}
	preserved, err := preserveList(ctx, p)
	if err != nil {
		return nil, err
	}
	if engine == LibFuzzer {
		return program, linkLibFuzzer(ctx, p, program.Path, builder, preserved)
	}
	if program.Driver, err = tool(ctx, p, "go-fuzz"); err == nil {
		_, err = Output(ctx, p.Dir, builder, "-preserve", preserved, "-o", program.Path)
	}
	return program, err
}

// functionVariable tells a program for libFuzzer which function to call.
const functionVariable = "ALLOCHECK_FUZZ_FUNCTION"

// linkLibFuzzer builds one program for all of a package's functions. go-fuzz-build takes one at a
// time and is slow, so it is given a function that calls the others. That has to stand in the
// module for a moment, in a folder whose name makes the go command overlook it.
func linkLibFuzzer(ctx context.Context, p *Package, path, builder, preserved string) error {
	if _, err := exec.LookPath("clang"); err != nil {
		return fmt.Errorf("%w: libFuzzer needs clang and its runtime (Debian: clang and libclang-rt-dev)", ErrMissing)
	}
	dir, err := os.MkdirTemp(p.Dir, "_libfuzzer")
	if err != nil {
		return err
	}
	source := fmt.Appendf(nil, "package entry\n\nimport (\n\t\"os\"\n\n\tp %q\n)\n\nvar function = map[string]func([]byte) int{\n", p.ImportPath)
	for _, name := range p.Bare {
		source = fmt.Appendf(source, "\t%q: p.%[1]s,\n", name)
	}
	source = fmt.Appendf(source, "}[os.Getenv(%q)]\n\nfunc Fuzz(data []byte) int { return function(data) }\n", functionVariable)
	if err = os.WriteFile(filepath.Join(dir, "entry.go"), source, 0o666); err == nil {
		_, err = Output(ctx, dir, builder, "-libfuzzer", "-preserve", preserved, "-o", path+".a")
	}
	if err = errors.Join(err, os.RemoveAll(dir)); err == nil {
		_, err = Output(ctx, "", "clang", "-fsanitize=fuzzer", path+".a", "-o", path)
	}
	if err != nil && strings.Contains(err.Error(), "libclang_rt") {
		return fmt.Errorf("%w: libFuzzer needs clang's runtime (Debian: libclang-rt-dev)", ErrMissing)
	}
	return err
}
