package fuzzers

import (
	"context"
	"slices"
	"strings"
)

// uninstrumented lists the packages, beside the standard library, whose branches would tell a fuzzer
// nothing of a target: the parts of the harness that hold no model, and what they import. As for the go
// command, only a pattern that ends in /... takes in subfolders. So generate/loops is instrumented: its
// player follows the target's answers, as when it repeats a step until that is refused.
var uninstrumented = []string{
	harness + "internal/base/barrier", harness + "internal/base/rng", harness + "internal/script", harness + "internal/machine",
	harness + "internal/run", harness + "internal/generate", harness + "internal/generate/guide", harness + "internal/wire", harness + "internal/shrink",
	harness + "internal/search", harness + "internal/isolate", harness + "internal/report", harness + "internal/trace",
	harness + "internal/interleave/...", harness + "internal/base/constants",
	"golang.org/x/arch/...", "golang.org/x/text/...", "golang.org/x/sys/...", "github.com/ebitengine/purego/...",
	"pgregory.net/rapid/...", "github.com/leanovate/gopter/...",
}

func isUninstrumented(path string) bool {
	return slices.ContainsFunc(uninstrumented, func(pattern string) bool {
		root, wild := strings.CutSuffix(pattern, "/...")
		return path == root || wild && strings.HasPrefix(path, root+"/")
	})
}

// nativeFlags returns the flags that instrument a test binary. -fuzz instruments nearly everything,
// and Go scans every counter after every input. So for a target, the compiler is given the flag that
// -fuzz would give it, for all but the packages above.
func nativeFlags(p *Package) []string {
	if !p.Harness {
		return []string{"-fuzz=."}
	}
	flags := []string{"-gcflags=all=-d=libfuzzer", "-gcflags=std="}
	for _, pattern := range uninstrumented {
		flags = append(flags, "-gcflags="+pattern+"=")
	}
	return flags
}

// preserveList returns the value of go-fuzz-build's -preserve: the packages that it must not instrument.
func preserveList(ctx context.Context, p *Package) (string, error) {
	out, err := Output(ctx, p.Dir, "go", "list", "-tags=gofuzz", "-deps", "-f", "{{.Standard}} {{.ImportPath}}")
	paths := []string{"reflect"} // libFuzzer's entry adds it
	for line := range strings.Lines(string(out)) {
		standard, path, _ := strings.Cut(strings.TrimSpace(line), " ")
		if standard == "true" || p.Harness && isUninstrumented(path) {
			paths = append(paths, path)
		}
	}
	return strings.Join(paths, ","), err
}
