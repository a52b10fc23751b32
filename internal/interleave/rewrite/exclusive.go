package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// containers has the types of the standard library that targets keep their state in, and that two goroutines
// may not use at once. With each are the methods that only read it.
var containers = map[string]string{
	"*container/list.List": "Len Front Back",
	"*bytes.Buffer":        "Len Cap Bytes String Available AvailableBuffer Peek",
	"*bufio.Reader":        "Size Buffered",
	"*bufio.Writer":        "Size Buffered Available AvailableBuffer",
}

// guardUse puts a hook before a use of a map or a container, if no load has to pass a call for that.
func (f *file) guardUse(n ast.Node, stack []ast.Node) {
	parent := stack[max(len(stack)-1, 0):]
	switch n := n.(type) {
	case *ast.IndexExpr:
		if f.isMap(n.X) {
			f.guardKey(n.X, n.Index, isStored(n, parent[0]), stack)
		}
	case *ast.CallExpr:
		switch parent[0].(type) {
		case *ast.GoStmt, *ast.DeferStmt: // the call comes long after its operands
			return
		}
		if builtin, ok := f.callee(n).(*types.Builtin); ok && builtin.Name() == "delete" && len(n.Args) == 2 {
			f.guardKey(n.Args[0], n.Args[1], true, stack)
		} else if method, ok := n.Fun.(*ast.SelectorExpr); ok {
			f.guardReceiver(n, method)
		}
	}
}

func isStored(e ast.Expr, parent ast.Node) bool {
	switch s := parent.(type) {
	case *ast.AssignStmt:
		return slices.Contains(s.Lhs, e)
	case *ast.IncDecStmt:
		return true
	}
	return false
}

func (f *file) guardKey(m, key ast.Expr, stored bool, stack []ast.Node) {
	var statement ast.Node
	for _, n := range stack {
		switch n := n.(type) {
		case *ast.CommClause: // a case stores long after its operands
			if n.Comm != nil && n.Comm.Pos() <= m.Pos() && m.End() <= n.Comm.End() {
				return
			}
		case ast.Stmt, *ast.ValueSpec:
			statement = n
		}
	}
	own := f.count(key)
	if !isPlain(m) || !f.isKnown(m) || f.count(m).calls > 0 || own.direct > 0 && f.count(statement).calls > own.calls || f.receives(statement) {
		return
	}
	if stored {
		f.wrap(key, fmt.Sprintf("%s.Store(%d, %s)(", hooks, f.site(key.Pos(), inStatement), types.ExprString(m)), ")")
	} else {
		f.wrap(key, fmt.Sprintf("%s.Lookup(%s)(", hooks, types.ExprString(m)), ")")
	}
}

// isKnown reports whether a map has a type with nothing of C's in it.
func (f *file) isKnown(m ast.Expr) bool {
	return !strings.Contains(core(f.info.TypeOf(m)).String(), "invalid type")
}

// receives reports whether a simple statement waits for a channel, after which it may use a map in safety.
func (f *file) receives(statement ast.Node) bool {
	s, ok := statement.(*ast.AssignStmt)
	return ok && slices.ContainsFunc(s.Rhs, func(e ast.Expr) bool {
		for n := range ast.Preorder(e) {
			if u, ok := n.(*ast.UnaryExpr); ok && u.Op == token.ARROW {
				return true
			}
		}
		return false
	})
}

func (f *file) guardReceiver(call *ast.CallExpr, method *ast.SelectorExpr) {
	selection := f.info.Selections[method]
	if selection == nil || selection.Kind() != types.MethodVal || len(selection.Index()) > 1 {
		return
	}
	readers, ok := containers[selection.Obj().(*types.Func).Signature().Recv().Type().String()]
	if !ok {
		return
	}
	address := ""
	if f.takesAddress(method) {
		address = "&"
	} else if f.count(method.X).direct > 0 && f.count(operands(call)...).calls > 0 {
		return
	}
	writes := !slices.Contains(strings.Fields(readers), method.Sel.Name)
	f.wrap(method.X, fmt.Sprintf("%s.Container(%d, %t, %s", hooks, f.site(method.Sel.Pos(), inStatement), writes, address), ")")
}
