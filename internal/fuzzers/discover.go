// Package fuzzers finds a module's fuzz functions, and builds and runs them under `go test -fuzz`,
// go-fuzz and libFuzzer. It knows nothing of targets: any fuzz function will do.
package fuzzers

import (
	"bytes"
	"context"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A Package is one that has fuzz functions.
type Package struct {
	ImportPath, Dir string
	Module          struct{ Path, Dir string }

	Native []string // func FuzzX(*testing.F), in its tests
	Bare   []string // func FuzzX([]byte) int, for go-fuzz and libFuzzer
	Tests  []string // test functions that call props.Check, rapidprop.Property or gopterprop.Property

	Harness bool // it or its tests import allocheck's package fuzz
}

const harness = "github.com/allocheck/allocheck/"

// skipDirective, in a function's comment, hides it from Discover.
const skipDirective = "//nightly:skip"

// Discover returns the packages with fuzz functions among those that the patterns match.
func Discover(ctx context.Context, patterns ...string) ([]*Package, error) {
	// go-fuzz-build sets the tag gofuzz, and many keep their entries behind it.
	out, err := Output(ctx, "", "go", append([]string{"list", "-tags=gofuzz", "-json"}, patterns...)...)
	if err != nil {
		return nil, err
	}
	var all []*Package
	for listing := json.NewDecoder(bytes.NewReader(out)); listing.More(); {
		var p struct {
			Package
			Name                                         string
			GoFiles, CgoFiles, TestGoFiles, XTestGoFiles []string
			Imports, TestImports, XTestImports           []string
		}
		if err := listing.Decode(&p); err != nil {
			return nil, err
		}
		for _, file := range slices.Concat(p.GoFiles, p.CgoFiles, p.TestGoFiles, p.XTestGoFiles) {
			if err := p.scan(file); err != nil {
				return nil, err
			}
		}
		p.Harness = slices.Contains(slices.Concat(p.Imports, p.TestImports, p.XTestImports), harness+"fuzz")
		if p.Name == "main" {
			p.Bare = nil // go-fuzz cannot import it
		}
		if len(p.Native)+len(p.Bare) > 0 {
			all = append(all, &p.Package)
		}
	}
	return all, nil
}

var (
	fuzzName = regexp.MustCompile(`^Fuzz(\P{Ll}|$)`)
	testName = regexp.MustCompile(`^Test(\P{Ll}|$)`)
)

func (p *Package) scan(name string) error {
	file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(p.Dir, name), nil, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return err
	}
	inTest := strings.HasSuffix(name, "_test.go")
	for _, decl := range file.Decls {
		f, ok := decl.(*ast.FuncDecl)
		if !ok || f.Recv != nil || f.Body == nil || f.Type.Params.NumFields() != 1 || skipped(f) {
			continue
		}
		switch name, param := f.Name.Name, types.ExprString(f.Type.Params.List[0].Type); {
		case inTest && fuzzName.MatchString(name):
			p.Native = append(p.Native, name)
		case inTest && testName.MatchString(name) && callsHarness(f):
			p.Tests = append(p.Tests, name)
		case !inTest && fuzzName.MatchString(name) && param == "[]byte" &&
			f.Type.Results.NumFields() == 1 && types.ExprString(f.Type.Results.List[0].Type) == "int":
			p.Bare = append(p.Bare, name)
		}
	}
	return nil
}

func skipped(f *ast.FuncDecl) bool {
	return f.Doc != nil && slices.ContainsFunc(f.Doc.List, func(c *ast.Comment) bool { return c.Text == skipDirective })
}

func callsHarness(f *ast.FuncDecl) bool {
	for node := range ast.Preorder(f.Body) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			switch types.ExprString(selector) {
			case "props.Check", "rapidprop.Property", "gopterprop.Property":
				return true
			}
		}
	}
	return false
}
