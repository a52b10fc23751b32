// Command typecheck type-checks the module in the current folder for other platforms, without cgo:
//
//	go run ./scripts/cmd/typecheck windows/amd64 darwin/arm64
//
// `go build` and `go vet` would first compile the standard library for each of them. This reads only
// its declarations, in a small part of that time. It misses what only the assembler or the linker
// would refuse.
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, "usage: typecheck GOOS/GOARCH...")
		os.Exit(2)
	}
	for _, platform := range os.Args[1:] {
		if err := checkModule(".", platform); err != nil {
			fmt.Fprintf(os.Stderr, "typecheck: %s: %v\n", platform, err)
			os.Exit(1)
		}
	}
}

// A listed package is what `go list` says of one.
type listed struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string // for the packages that the standard library vendors
	DepOnly         bool
}

func checkModule(dir, platform string) error {
	system, arch, _ := strings.Cut(platform, "/")
	cmd := exec.Command("go", "list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap,DepOnly", "./...")
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	cmd.Env = append(os.Environ(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0")
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("go list: %w", err)
	}
	c := checker{
		files:   token.NewFileSet(),
		sizes:   types.SizesFor("gc", arch),
		checked: map[string]*types.Package{"unsafe": types.Unsafe},
	}
	// Each package is listed after those that it imports.
	for listing := json.NewDecoder(bytes.NewReader(out)); listing.More(); {
		var p listed
		if err := listing.Decode(&p); err != nil {
			return err
		}
		if c.checked[p.ImportPath] == nil {
			if c.checked[p.ImportPath], err = c.check(p); err != nil {
				return err
			}
		}
	}
	return nil
}

// A checker holds the packages of one platform.
type checker struct {
	files   *token.FileSet
	sizes   types.Sizes
	checked map[string]*types.Package
}

func (c *checker) check(p listed) (*types.Package, error) {
	var files []*ast.File
	for _, name := range p.GoFiles {
		file, err := parser.ParseFile(c.files, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	config := types.Config{Importer: importer{c.checked, p.ImportMap}, Sizes: c.sizes, IgnoreFuncBodies: p.DepOnly}
	return config.Check(p.ImportPath, c.files, files, nil)
}

type importer struct {
	checked map[string]*types.Package
	renamed map[string]string
}

func (i importer) Import(path string) (*types.Package, error) {
	if p := i.checked[cmp.Or(i.renamed[path], path)]; p != nil {
		return p, nil
	}
	return nil, errors.New("go list has not named it")
}
