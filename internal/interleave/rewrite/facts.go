package rewrite

import (
	"go/ast"
	"go/token"
	"go/types"
	"strings"
)

// facts are what the edits need to know of a whole package.
type facts struct {
	pkg  *types.Package
	info *types.Info

	reachable map[*types.Var]bool     // local variables that a closure or a pointer leads to
	changed   map[*types.Var]bool     // variables that may change after their declaration
	hasBody   map[*types.Func]bool    // functions that are rewritten too
	computes  map[*types.Func]bool    // those that only return a formula of their arguments
	linked    map[types.Object]string // functions that //go:linkname takes from elsewhere, by their name there
	// triesLocks is set if it calls TryLock. Only that can tell whether a lock is about to be given back.
	triesLocks bool
}

func learn(pkg *types.Package, info *types.Info, trees []*ast.File) *facts {
	f := &facts{
		pkg: pkg, info: info, reachable: map[*types.Var]bool{}, changed: map[*types.Var]bool{},
		hasBody: map[*types.Func]bool{}, computes: map[*types.Func]bool{}, linked: map[types.Object]string{},
	}
	for _, tree := range trees {
		f.learnLinks(tree)
		ast.PreorderStack(tree, nil, func(n ast.Node, stack []ast.Node) bool {
			f.learnFrom(n, stack)
			return true
		})
	}
	for _, tree := range trees {
		for _, declaration := range tree.Decls {
			if d, ok := declaration.(*ast.FuncDecl); ok && d.Body != nil && len(d.Body.List) == 1 {
				f.learnFormula(d)
			}
		}
	}
	return f
}

func (f *facts) learnFormula(d *ast.FuncDecl) {
	function, _ := f.info.Defs[d.Name].(*types.Func)
	if s, ok := d.Body.List[0].(*ast.ReturnStmt); ok && d.Recv == nil && f.count(s).total() == 0 {
		f.computes[function] = true
	}
}

func (f *facts) learnLinks(tree *ast.File) {
	for _, group := range tree.Comments {
		for _, c := range group.List {
			if rest, ok := strings.CutPrefix(c.Text, "//go:linkname "); ok {
				if names := strings.Fields(rest); len(names) == 2 && f.pkg.Scope().Lookup(names[0]) != nil {
					f.linked[f.pkg.Scope().Lookup(names[0])] = names[1]
				}
			}
		}
	}
}

func (f *facts) learnFrom(n ast.Node, stack []ast.Node) {
	switch n := n.(type) {
	case *ast.FuncDecl:
		if function, ok := f.info.Defs[n.Name].(*types.Func); ok && n.Body != nil {
			f.hasBody[function] = true
		}
	case *ast.Ident:
		f.triesLocks = f.triesLocks || n.Name == "TryLock" || n.Name == "TryRLock"
		if v, ok := f.info.Uses[n].(*types.Var); ok && !v.IsField() && isCaptured(v, stack) {
			f.reachable[v] = true
		}
	case *ast.AssignStmt:
		for _, e := range n.Lhs {
			f.changed[f.variableOf(e)] = true
		}
	case *ast.RangeStmt:
		f.changed[f.variableOf(n.Key)], f.changed[f.variableOf(n.Value)] = true, true
	case *ast.IncDecStmt:
		f.changed[f.variableOf(n.X)] = true
	case *ast.UnaryExpr:
		if n.Op == token.AND {
			f.changed[f.variableOf(n.X)], f.reachable[f.variableOf(n.X)] = true, true
		}
	case *ast.SliceExpr:
		if is[*types.Array](f.info.TypeOf(n.X)) {
			f.changed[f.variableOf(n.X)], f.reachable[f.variableOf(n.X)] = true, true
		}
	case *ast.SelectorExpr:
		if f.takesAddress(n) {
			f.changed[f.variableOf(n.X)], f.reachable[f.variableOf(n.X)] = true, true
		}
	}
}

// isCaptured reports whether a use of v lies in a function literal that does not declare it.
func isCaptured(v *types.Var, stack []ast.Node) bool {
	for _, n := range stack {
		if _, ok := n.(*ast.FuncLit); ok && (v.Pos() < n.Pos() || v.Pos() > n.End()) {
			return true
		}
	}
	return false
}

// is reports whether a type is known, and is a T underneath.
func is[T types.Type](t types.Type) bool {
	if t == nil {
		return false
	}
	_, ok := t.Underlying().(T)
	return ok
}

// takesAddress reports whether a selector is a method that gets the address of its operand.
func (f *facts) takesAddress(e *ast.SelectorExpr) bool {
	s := f.info.Selections[e]
	return s != nil && s.Kind() == types.MethodVal && !is[*types.Pointer](s.Recv()) &&
		is[*types.Pointer](s.Obj().(*types.Func).Signature().Recv().Type())
}

// variableOf returns the variable that e is, or is a part of with no pointer between, or else nil.
func (f *facts) variableOf(e ast.Expr) *types.Var {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		v, _ := f.info.Uses[e].(*types.Var)
		return v
	case *ast.SelectorExpr:
		if s := f.info.Selections[e]; s == nil {
			return f.variableOf(e.Sel)
		} else if s.Kind() == types.FieldVal && !s.Indirect() {
			return f.variableOf(e.X)
		}
	case *ast.IndexExpr:
		if is[*types.Array](f.info.TypeOf(e.X)) {
			return f.variableOf(e.X)
		}
	}
	return nil
}

// isShared reports whether another goroutine may change a variable, or see it change.
func (f *facts) isShared(v *types.Var) bool {
	if v.Pkg() != nil && v.Parent() == v.Pkg().Scope() {
		sentinel := types.Identical(v.Type(), types.Universe.Lookup("error").Type())
		return f.changed[v] || v.Exported() && !sentinel
	}
	return f.reachable[v] && f.changed[v]
}

// callee returns the function or builtin that a call names, or nil if it goes through a value.
func (f *facts) callee(call *ast.CallExpr) types.Object {
	name := nameIn(call.Fun)
	switch object := f.info.Uses[name].(type) {
	case *types.Func:
		return object.Origin()
	case *types.Builtin:
		return object
	}
	return nil
}

// nameIn returns the f of f, x.f or f[T], or nil.
func nameIn(e ast.Expr) *ast.Ident {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return e
	case *ast.SelectorExpr:
		return e.Sel
	case *ast.IndexExpr:
		return nameIn(e.X)
	case *ast.IndexListExpr:
		return nameIn(e.X)
	}
	return nil
}
