// Package fuzzers finds a module's fuzz functions and the tests that use the harness. It builds and runs the
// fuzz functions under `go test -fuzz`, go-fuzz and libFuzzer, and knows nothing of targets: any will do.
package fuzzers

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A Package is one that has fuzz functions or tests that use the harness, or that cannot be read.
type Package struct {
	ImportPath, Dir string
	Module          struct{ Path, Dir string }

	Native []string // func FuzzX(*testing.F), in its tests
	Bare   []string // func FuzzX([]byte) int, for go-fuzz and libFuzzer
	Tests  []Test

	Harness bool  // it or its tests import allocheck's package fuzz
	Err     error // why its functions are unknown
}

// A Test is a test function that may use the harness.
type Test struct {
	Name string
	Uses Uses
}

const harness = "github.com/allocheck/allocheck/"

// skipDirective hides a function from Discover if it stands in its comment. Above the package clause
// of any file, it hides the package.
const skipDirective = "//nightly:skip"

// A listing is what `go list` says of a package.
type listing struct {
	Package
	Name, ForTest                                string
	Match                                        []string
	GoFiles, CgoFiles, TestGoFiles, XTestGoFiles []string
	Imports, TestImports, XTestImports           []string
	Error                                        *struct{ Err string }
}

// A module holds the packages that were asked for, and all that they and their tests import.
type module struct {
	listed    map[string]*listing
	scopes    map[string]scope
	positions *token.FileSet
}

// Discover returns the Packages among those that the patterns match.
func Discover(ctx context.Context, patterns ...string) ([]*Package, error) {
	listings, err := list(ctx, patterns)
	if err != nil {
		return nil, err
	}
	m := &module{listed: map[string]*listing{}, scopes: harnessScopes(), positions: token.NewFileSet()}
	for _, p := range listings {
		if path := withoutVariant(p.ImportPath); p.ForTest == "" || m.listed[path] == nil {
			m.listed[path] = p
		}
	}
	var all []*Package
	for _, p := range listings {
		switch {
		case len(p.Match) == 0 || p.ForTest != "":
			continue
		case p.Error != nil && p.Module.Dir == "": // the pattern names no package
			return nil, errors.New(p.Error.Err)
		}
		if p.Err = m.scan(p); p.Err != nil || len(p.Native)+len(p.Bare)+len(p.Tests) > 0 {
			all = append(all, &p.Package)
		}
	}
	slices.SortFunc(all, func(a, b *Package) int { return cmp.Compare(a.ImportPath, b.ImportPath) })
	return all, nil
}

var tagsFlag = regexp.MustCompile(`-tags=([\w.,]+)`)

func list(ctx context.Context, patterns []string) ([]*listing, error) {
	flags, err := Output(ctx, "", "go", "env", "GOFLAGS")
	if err != nil {
		return nil, err
	}
	tags := "-tags=gofuzz" // go-fuzz-build sets it, and many keep their entries behind it
	if own := tagsFlag.FindSubmatch(flags); own != nil {
		tags += "," + string(own[1])
	}
	const fields = "ImportPath,Dir,Module,Name,ForTest,Match,GoFiles,CgoFiles,TestGoFiles,XTestGoFiles,Imports,TestImports,XTestImports,Error"
	out, err := Output(ctx, "", "go", append([]string{"list", "-e", "-deps", "-test", tags, "-json=" + fields}, patterns...)...)
	var all []*listing
	for decoder := json.NewDecoder(bytes.NewReader(out)); err == nil && decoder.More(); {
		p := new(listing)
		all, err = append(all, p), decoder.Decode(p)
	}
	return all, err
}

// withoutVariant turns "p [q.test]", which is p as built for the tests of q, into "p".
func withoutVariant(importPath string) string {
	path, _, _ := strings.Cut(importPath, " ")
	return path
}

func (p *listing) parse(positions *token.FileSet, names ...[]string) ([]*ast.File, error) {
	var files []*ast.File
	for _, name := range slices.Concat(names...) {
		file, err := parser.ParseFile(positions, filepath.Join(p.Dir, name), nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

var (
	fuzzName = regexp.MustCompile(`^Fuzz(\P{Ll}|$)`)
	testName = regexp.MustCompile(`^Test(\P{Ll}|$)`)
)

// scan fills in a package's functions.
func (m *module) scan(p *listing) error {
	if p.Error != nil {
		return errors.New(p.Error.Err)
	}
	files, err := p.parse(m.positions, p.GoFiles, p.CgoFiles, p.TestGoFiles, p.XTestGoFiles)
	if err != nil || slices.ContainsFunc(files, func(f *ast.File) bool { return skipped(f.Doc) }) {
		return err
	}
	p.Harness = slices.Contains(slices.Concat(p.Imports, p.TestImports, p.XTestImports), harness+"fuzz")
	firstTest, firstExternal := len(p.GoFiles)+len(p.CgoFiles), len(files)-len(p.XTestGoFiles)
	for _, f := range functions(files[:firstTest]) {
		if p.Name != "main" && isBare(f) { // go-fuzz cannot import a main package
			p.Bare = append(p.Bare, f.Name.Name)
		}
	}
	internal := m.scopeOf(files[:firstExternal], m.imported)
	external := m.scopeOf(files[firstExternal:], func(importPath string) scope {
		if importPath == p.ImportPath && harnessScopes()[importPath] == nil {
			return internal // with what its tests export
		}
		return m.imported(importPath)
	})
	p.addTests(files[firstTest:firstExternal], internal)
	p.addTests(files[firstExternal:], external)
	return nil
}

// addTests lists a name once, though a package and its external tests may both have it: one run makes both.
func (p *Package) addTests(files []*ast.File, s scope) {
	for _, f := range functions(files) {
		switch name := f.Name.Name; {
		case fuzzName.MatchString(name) && !slices.Contains(p.Native, name):
			p.Native = append(p.Native, name)
		case testName.MatchString(name) && name != "TestMain" && s.of(name) != 0:
			if i := slices.IndexFunc(p.Tests, func(t Test) bool { return t.Name == name }); i >= 0 {
				p.Tests[i].Uses |= s.of(name)
			} else {
				p.Tests = append(p.Tests, Test{name, s.of(name)})
			}
		}
	}
}

// functions returns the functions of one parameter that are not hidden.
func functions(files []*ast.File) []*ast.FuncDecl {
	var all []*ast.FuncDecl
	for _, file := range files {
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok && f.Recv == nil && f.Body != nil && f.Type.Params.NumFields() == 1 && !skipped(f.Doc) {
				all = append(all, f)
			}
		}
	}
	return all
}

func isBare(f *ast.FuncDecl) bool {
	return fuzzName.MatchString(f.Name.Name) && types.ExprString(f.Type.Params.List[0].Type) == "[]byte" &&
		f.Type.Results.NumFields() == 1 && types.ExprString(f.Type.Results.List[0].Type) == "int"
}

func skipped(doc *ast.CommentGroup) bool {
	return doc != nil && slices.ContainsFunc(doc.List, func(c *ast.Comment) bool { return c.Text == skipDirective })
}
