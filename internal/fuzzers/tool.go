package fuzzers

import (
	"context"
	"fmt"
	"go/version"
	"os"
	"path/filepath"
	"strings"
)

// GoFuzzVersion is the go-fuzz that is known to work. Its @latest is years older.
const GoFuzzVersion = "v0.0.0-20240924070022-e577bee5275c"

// getXTools gets the last golang.org/x/tools that builds with Go 1.25.
const getXTools = "go get golang.org/x/tools@v0.49.0"

// tool finds one of go-fuzz's commands among the tools of the package's module: those of its go.mod,
// or else of its tools/fuzz.mod.
func tool(ctx context.Context, p *Package, name string) (string, error) {
	path, err := Output(ctx, p.Dir, "go", "tool", "-n", name)
	if err == nil {
		return strings.TrimSpace(string(path)), checkXTools(ctx, p)
	}
	modfile := filepath.Join(p.Module.Dir, "tools", "fuzz.mod")
	if _, statErr := os.Stat(modfile); statErr == nil && isNoSuchTool(err) {
		path, err = Output(ctx, p.Dir, "go", "tool", "-modfile="+modfile, "-n", name)
	}
	if isNoSuchTool(err) {
		return "", fmt.Errorf("%w: run `%s` and `go get -tool github.com/dvyukov/go-fuzz/%s@%s`", ErrMissing, getXTools, name, GoFuzzVersion)
	}
	return strings.TrimSpace(string(path)), err
}

func isNoSuchTool(err error) bool { return err != nil && strings.Contains(err.Error(), "no such tool") }

// checkXTools refuses an x/tools from before Go 1.22, with which go-fuzz-build compiles and then panics.
// go-fuzz has no go.mod, so it gets whichever version the module's other requirements ask for.
func checkXTools(ctx context.Context, p *Package) error {
	out, err := Output(ctx, p.Dir, "go", "list", "-m", "-f", "{{.Version}} go{{.GoVersion}}", "golang.org/x/tools")
	if have, language, _ := strings.Cut(strings.TrimSpace(string(out)), " "); err == nil && version.Compare(language, "go1.22") < 0 {
		return fmt.Errorf("golang.org/x/tools %s is too old for go-fuzz-build: run `%s`", have, getXTools)
	}
	return err
}
