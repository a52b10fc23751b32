// Package rewrite puts the calls of package hook into Go source.
//
// It edits text, guided by types, and keeps every line where it was, so that stacks and stories speak of
// the user's own files. Outside a controlled run the result does what the source did:
//
//	q.mu.Lock()                   a hook.Mutex (names.go)
//	if q.n < q.cap {              hook.Access comes before a statement that uses shared memory (statements.go)
//		q.n++                     hook.Update and hook.Value stand between its load and its store (expressions.go)
//		q.bell <- struct{}{}      channels, select, go and the order of maps go through hooks (channels.go)
//	}
package rewrite

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"go/version"
	"hash/fnv"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// A Package is what must be known of one to rewrite it.
type Package struct {
	Path      string
	GoVersion string   // of its module, as in "go1.22"
	Files     []string // paths
	Importer  types.Importer
	HasCgo    bool
}

// The names that rewritten code declares, which must hide none of the user's.
const (
	hooks      = "_allocheck" // package hook
	theSelect  = hooks + "Select"
	theRange   = hooks + "Range"
	theOperand = hooks + "Operand"
)

// Rewrite returns the new text of each of a package's files. hookPath is the import path of package hook.
func Rewrite(p Package, hookPath string) ([][]byte, error) {
	fset := token.NewFileSet()
	files, trees := make([]*file, len(p.Files)), make([]*ast.File, len(p.Files))
	for i, path := range p.Files {
		source, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		source = bytes.TrimPrefix(source, []byte("\ufeff")) // it may stand only at the very start
		// A schedule must replay on any checkout, and before Go 1.26 a CR in a raw string puts its end in the wrong place.
		source = bytes.ReplaceAll(source, []byte("\r\n"), []byte("\n"))
		if trees[i], err = parser.ParseFile(fset, path, source, parser.ParseComments|parser.SkipObjectResolution); err != nil {
			return nil, err
		}
		files[i] = &file{fset: fset, tree: trees[i], path: path, editor: editor{source: source, base: trees[i].FileStart}}
	}
	facts, err := check(p, fset, trees)
	if err != nil {
		return nil, err
	}
	texts := make([][]byte, len(files))
	for i, f := range files {
		f.facts = facts
		texts[i] = f.rewrite(hookPath)
	}
	return texts, nil
}

func check(p Package, fset *token.FileSet, trees []*ast.File) (*facts, error) {
	info := &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
		Selections: map[*ast.SelectorExpr]*types.Selection{}, Instances: map[*ast.Ident]types.Instance{}, FileVersions: map[*ast.File]string{},
	}
	// Whatever comes from C has no type here, which leads to errors. The compiler has accepted the package.
	config := types.Config{Importer: p.Importer, GoVersion: p.GoVersion, FakeImportC: true, Sizes: types.SizesFor("gc", runtime.GOARCH), Error: func(error) {}}
	pkg, err := config.Check(p.Path, fset, trees, info)
	if err != nil && !p.HasCgo {
		return nil, err
	}
	return learn(pkg, info, trees), nil
}

// A file is one that is being rewritten.
type file struct {
	*facts
	editor
	fset *token.FileSet
	tree *ast.File
	path string

	inSelect map[ast.Node]bool // the sends and receives that are cases
	keep     map[string]bool   // declarations that keep an import in use
}

// leastVersion is the oldest language in which the edits compile.
const leastVersion = "go1.21"

func (f *file) rewrite(hookPath string) []byte {
	f.inSelect, f.keep = map[ast.Node]bool{}, map[string]bool{"var _ = " + hooks + ".Turn": true}
	f.after(f.tree.Name, fmt.Sprintf("; import %s %q", hooks, hookPath))
	ast.PreorderStack(f.tree, nil, func(n ast.Node, stack []ast.Node) bool {
		f.addYields(n)
		f.guardUse(n, stack)
		f.replaceOperation(n, stack)
		f.replaceName(n, stack)
		return true
	})
	var text bytes.Buffer
	if version.Compare(f.info.FileVersions[f.tree], leastVersion) < 0 {
		f.dropConstraint() // the file has been chosen already
		fmt.Fprintf(&text, "//go:build %s\n\n", leastVersion)
	}
	fmt.Fprintf(&text, "//line %s:1\n", f.path)
	f.writeTo(&text)
	f.writeKeepers(&text)
	return text.Bytes()
}

func (f *file) dropConstraint() {
	for _, group := range f.tree.Comments {
		for _, c := range group.List {
			if c.Pos() < f.tree.Package && strings.HasPrefix(c.Text, "//go:build") {
				f.replace(c.Pos(), c.Pos()+token.Pos(len("//go:")), "// ")
			}
		}
	}
}

// asIfAt returns the comments round some text that stands at one place, and is to have the line of another.
func (f *file) asIfAt(shown, actual token.Pos) (before, after string) {
	from, to := f.fset.Position(shown), f.fset.Position(actual)
	if from.Filename != to.Filename { // a line directive lies between
		return "", ""
	}
	return fmt.Sprintf("/*line :%d:1*/", from.Line), fmt.Sprintf("/*line :%d:1*/", to.Line)
}

// The kinds of site, which are its lowest bit.
const (
	beforeStatement = iota
	inStatement
)

// site returns the number for a place, which is the same wherever the package lies.
func (f *file) site(pos token.Pos, kind uint32) uint32 {
	sum := fnv.New32a()
	fmt.Fprint(sum, f.pkg.Path(), filepath.Base(f.path), pos-f.base)
	return sum.Sum32()<<1 | kind
}
