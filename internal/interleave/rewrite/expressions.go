package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
)

// Yields inside a statement. Go orders the calls in one, but leaves it open when variables are loaded, and
// programs rely on the compiler doing that last. So no load is ever moved ahead of a call.

// splitUp puts a yield between the accesses of some parts of one statement, any of which may be nil.
func (f *file) splitUp(parts ...ast.Node) {
	all := f.count(parts...)
	for _, part := range parts {
		switch s := part.(type) {
		case nil:
			continue
		case *ast.IncDecStmt:
			f.splitUpdate(s.X)
		case *ast.AssignStmt:
			f.splitAssignment(s)
		}
		if f.splitCalls(part, all.total()); all.calls == 0 {
			f.splitLoads(part)
		}
	}
}

// splitCalls puts a yield after each call that is not all that the statement does.
func (f *file) splitCalls(part ast.Node, total int) {
	var statement ast.Expr // a call whose result is not used, or that has several, which types may not show beside C
	if s, ok := part.(*ast.ExprStmt); ok {
		statement = ast.Unparen(s.X)
	} else if s, ok := part.(*ast.AssignStmt); ok && len(s.Lhs) > len(s.Rhs) {
		statement = ast.Unparen(s.Rhs[0])
	}
	ast.Inspect(part, func(n ast.Node) bool {
		if call, ok := n.(*ast.CallExpr); ok && f.makesPointer(call) { // no other call may stand between a uintptr and that
			return false
		}
		if e, ok := n.(ast.Expr); ok && e != statement && f.isCall(e) {
			if own := f.count(e); own.calls > 0 && own.total() < total {
				f.yieldAfter(e)
			}
		}
		_, literal := n.(*ast.FuncLit)
		return !literal
	})
}

// splitLoads puts a yield between the operands of x - y, if both are shared.
func (f *file) splitLoads(part ast.Node) {
	ast.Inspect(part, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.BinaryExpr:
			if f.count(n.X).direct > 0 && f.count(n.Y).direct > 0 {
				f.yieldAfter(n.X)
			}
		case *ast.CallExpr:
			return !f.makesPointer(n)
		case *ast.FuncLit:
			return false
		}
		return true
	})
}

func (f *file) makesPointer(call *ast.CallExpr) bool {
	to := f.info.Types[call.Fun]
	return to.IsType() && types.Identical(to.Type.Underlying(), types.Typ[types.UnsafePointer])
}

func (f *file) isCall(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.CallExpr:
		_, builtin := f.callee(e).(*types.Builtin)
		return !builtin && !f.info.Types[e.Fun].IsType()
	case *ast.UnaryExpr:
		return e.Op == token.ARROW
	}
	return false
}

func (f *file) yieldAfter(e ast.Expr) {
	var instance string
	if basic, ok := types.Default(f.info.TypeOf(e)).(*types.Basic); ok && f.isUntyped(e) && f.isPredeclared(basic, e.Pos()) {
		instance = "[" + basic.Name() + "]"
	} else if !f.canPassThrough(e) {
		return
	}
	f.wrap(e, fmt.Sprintf("%s.Value%s(%d, ", hooks, instance, f.site(e.End(), inStatement)), ")")
}

// isPredeclared reports whether the name of a type means that type at a place.
func (f *file) isPredeclared(t *types.Basic, pos token.Pos) bool {
	_, object := f.pkg.Scope().Innermost(pos).LookupParent(t.Name(), pos)
	return object != nil && object.Parent() == types.Universe
}

// canPassThrough reports whether e means the same as the argument and result of a generic function.
func (f *file) canPassThrough(e ast.Expr) bool {
	t := f.info.TypeOf(e)
	if t == nil || is[*types.Tuple](t) || is[*types.Signature](t) || f.isUntyped(e) {
		return false
	}
	basic, ok := t.Underlying().(*types.Basic)
	return !ok || basic.Kind() != types.Invalid
}

// isUntyped reports whether e takes its type from where it stands.
func (f *file) isUntyped(e ast.Expr) bool {
	if known := f.info.Types[e]; known.Value != nil || known.IsNil() {
		return true
	}
	switch e := e.(type) {
	case *ast.ParenExpr:
		return f.isUntyped(e.X)
	case *ast.UnaryExpr:
		return e.Op != token.AND && e.Op != token.ARROW && f.isUntyped(e.X)
	case *ast.BinaryExpr:
		if e.Op == token.SHL || e.Op == token.SHR {
			return f.isUntyped(e.X)
		}
		return e.Op.Precedence() == token.EQL.Precedence() || f.isUntyped(e.X) && f.isUntyped(e.Y)
	}
	return false
}

func (f *file) splitAssignment(s *ast.AssignStmt) {
	left, right := s.Lhs[0], s.Rhs[0]
	switch {
	case s.Tok == token.DEFINE || len(s.Lhs) != len(s.Rhs):
	case s.Tok == token.ASSIGN && (len(s.Rhs) == 1 || f.count(s).calls == 0):
		for i, e := range s.Rhs {
			if f.isSharedPlace(s.Lhs[i]) && f.count(e).direct > 0 && !f.isCall(e) {
				f.yieldAfter(e)
			}
		}
	case s.Tok == token.ASSIGN:
	case f.count(right).calls == 0:
		f.splitUpdate(left)
	}
}

// splitUpdateByCall is for x += f(), where the call comes before the load. That takes a block, so s must be in
// one. A function literal would fit anywhere, but recover and runtime.Caller would notice it.
func (f *file) splitUpdateByCall(s *ast.AssignStmt) {
	left, right := s.Lhs[0], s.Rhs[0]
	if s.Tok == token.DEFINE || s.Tok == token.ASSIGN || f.count(right).calls == 0 || !f.canUpdate(left) || !f.canPassThrough(right) || !isPlain(left) || f.count(left).calls > 0 {
		return
	}
	f.replace(left.Pos(), right.Pos(), "{ "+theOperand+" := ")
	f.after(s, fmt.Sprintf("; *%s.Update(%d, &%s) %s %s }", hooks, f.site(left.Pos(), inStatement), types.ExprString(left), s.Tok, theOperand))
}

// isPlain reports whether types.ExprString spells e in full, on one line.
func isPlain(e ast.Expr) bool {
	for n := range ast.Preorder(e) {
		switch n := n.(type) {
		case *ast.Ident, *ast.SelectorExpr, *ast.IndexExpr, *ast.StarExpr, *ast.ParenExpr, *ast.BinaryExpr, *ast.CallExpr:
		case *ast.BasicLit:
			if n.Value[0] == '`' {
				return false
			}
		default:
			return false
		}
	}
	return true
}

func (f *file) canUpdate(e ast.Expr) bool { return f.isSharedPlace(e) && f.info.Types[e].Addressable() }

// splitUpdate is for the operand of x++ or x += y.
func (f *file) splitUpdate(e ast.Expr) {
	if f.canUpdate(e) {
		f.wrap(e, fmt.Sprintf("*%s.Update(%d, &", hooks, f.site(e.Pos(), inStatement)), ")")
	}
}
