package fuzzers

import (
	"go/ast"
	"go/types"
	"maps"
	"path"
	"slices"
	"strconv"
)

// Only running a test shows which Checks it makes. But most tests of a module have nothing to do with the
// harness, and may be slow or need a database. So this file rules those out, by names alone. It errs on the
// side of keeping a test: a declaration uses whatever is used by the declarations that it mentions, in any
// package, and a type uses what its methods use.

// Uses says which ways into the harness some code may take.
type Uses uint8

// The ways.
const (
	UsesCheck    Uses = 1 << iota // props.Check
	UsesProperty                  // rapidprop.Property or gopterprop.Property
)

// A scope holds the Uses of a package's declarations, by name.
type scope map[string]Uses

// everyName is the entry of a scope that applies to all of its names. What runs before the tests may
// store a Check in any variable.
const everyName = ""

func (s scope) of(name string) Uses { return s[name] | s[everyName] }

func harnessScopes() map[string]scope {
	return map[string]scope{
		harness + "props":            {"Check": UsesCheck},
		harness + "props/rapidprop":  {"Property": UsesProperty},
		harness + "props/gopterprop": {"Property": UsesProperty},
	}
}

// imported returns the scope of a package without its tests.
func (m *module) imported(importPath string) scope {
	if s, known := m.scopes[importPath]; known {
		return s
	}
	m.scopes[importPath] = nil // for an import cycle
	p := m.listed[importPath]
	if p == nil || p.Error == nil && !slices.ContainsFunc(p.Imports, func(path string) bool { return m.imported(withoutVariant(path)) != nil }) {
		return nil
	}
	// If it cannot be read, the tests that use it are kept, and building them says why.
	s := scope{everyName: UsesCheck}
	if files, err := p.parse(m.positions, p.GoFiles, p.CgoFiles); err == nil && p.Error == nil {
		s = m.scopeOf(files, m.imported)
	}
	m.scopes[importPath] = s
	return s
}

// scopeOf works out the scope of one package's files.
func (m *module) scopeOf(files []*ast.File, imported func(importPath string) scope) scope {
	s := scope{}
	mentionedBy := map[string][]string{}
	var add func(name string, uses Uses)
	add = func(name string, uses Uses) {
		if uses&^s[name] != 0 {
			s[name] |= uses
			for _, other := range mentionedBy[name] {
				add(other, uses)
			}
		}
	}
	local := m.localNames(files)
	for _, file := range files {
		imports := map[string][]scope{} // several may be called "."
		for _, spec := range file.Imports {
			importPath, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
			name := path.Base(importPath)
			if spec.Name != nil {
				name = spec.Name.Name
			} else if p := m.listed[importPath]; p != nil && p.Name != "" {
				name = p.Name
			}
			imports[name] = append(imports[name], imported(importPath))
			if name == "_" {
				add(everyName, imported(importPath)[everyName])
			}
		}
		for _, d := range declarations(file) {
			mentions(d.node, local, func(qualifier, name string) {
				for _, other := range imports[qualifier] {
					add(d.name, other.of(name))
				}
				if qualifier == "." {
					mentionedBy[name] = append(mentionedBy[name], d.name)
					add(d.name, s[name])
				}
			})
		}
	}
	return s
}

// localNames returns the identifiers that stand for a field, a parameter or the like, and so for no
// declaration of the package that is spelt the same.
func (m *module) localNames(files []*ast.File) map[*ast.Ident]bool {
	info := &types.Info{Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}}
	// No import is read, so there are errors. A name that stays unknown counts as the package's.
	p, _ := (&types.Config{Error: func(error) {}}).Check("p", m.positions, files, info)
	local := map[*ast.Ident]bool{}
	maps.Copy(info.Defs, info.Uses) // an embedded field is in both, and does mention its type
	for name, object := range info.Defs {
		local[name] = object != nil && object.Parent() != p.Scope()
	}
	return local
}

// mentions visits each q.name in a node, and each plain name that is not local, with the qualifier ".".
func mentions(root ast.Node, local map[*ast.Ident]bool, visit func(qualifier, name string)) {
	ast.Inspect(root, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.SelectorExpr:
			if qualifier, ok := node.X.(*ast.Ident); ok {
				visit(qualifier.Name, node.Sel.Name)
			}
			mentions(node.X, local, visit)
			return false
		case *ast.Ident:
			if !local[node] {
				visit(".", node.Name)
			}
		}
		return true
	})
}

type declaration struct {
	name string
	node ast.Node
}

func declarations(file *ast.File) []declaration {
	var all []declaration
	add := func(name string, node ast.Node) {
		if name == "init" || name == "TestMain" || name == "_" {
			name = everyName
		}
		all = append(all, declaration{name, node})
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			add(ownerOf(node), node)
		case *ast.TypeSpec:
			add(node.Name.Name, node)
		case *ast.ValueSpec:
			for _, name := range node.Names {
				if name.Name != "_" || node.Type == nil { // `var _ Interface = ...` only asserts
					add(name.Name, node)
				}
			}
		default:
			return true
		}
		return false
	})
	return all
}

// ownerOf returns the name of a function, or of a method's type.
func ownerOf(f *ast.FuncDecl) string {
	if f.Recv.NumFields() > 0 {
		for node := range ast.Preorder(f.Recv.List[0].Type) {
			if name, ok := node.(*ast.Ident); ok {
				return name.Name
			}
		}
	}
	return f.Name.Name
}
