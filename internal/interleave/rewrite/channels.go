package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// replaceOperation sends what may block, start a goroutine or come out at random through a hook.
func (f *file) replaceOperation(n ast.Node, stack []ast.Node) {
	if f.inSelect[n] {
		return
	}
	switch n := n.(type) {
	case *ast.UnaryExpr:
		if n.Op == token.ARROW {
			f.receive(n, stack)
		}
	case *ast.SendStmt:
		if f.count(n.Chan).direct > 0 && f.count(n.Value).calls > 0 && f.canPassThrough(n.Value) { // the calls come before the load
			f.send(n, hooks+".SendResult(", ", ")
		} else {
			f.send(n, hooks+".Send(", ")(")
		}
	case *ast.SelectStmt:
		f.selectStatement(n)
	case *ast.GoStmt:
		f.goStatement(n)
	case *ast.RangeStmt:
		f.rangeStatement(n)
	}
}

func (f *file) receive(e *ast.UnaryExpr, stack []ast.Node) {
	call := hooks + ".Receive("
	for _, parent := range slices.Backward(stack) {
		switch parent := parent.(type) {
		case *ast.ParenExpr:
			continue
		case *ast.AssignStmt:
			if len(parent.Lhs) > len(parent.Rhs) {
				call = "<-" + hooks + ".Received("
			}
		case *ast.ValueSpec:
			if len(parent.Names) > len(parent.Values) {
				call = "<-" + hooks + ".Received("
			}
		}
		break
	}
	f.replace(e.Pos(), e.X.Pos(), call)
	f.after(e, ")")
}

func (f *file) send(s *ast.SendStmt, call, between string) {
	f.wrap(s, call, ")")
	f.replace(s.Chan.End(), s.Value.Pos(), between)
}

// selectStatement declares a hook.Select in a switch, since a label may stand on that for both break and goto.
func (f *file) selectStatement(s *ast.SelectStmt) {
	hasDefault, separator := false, ""
	for _, clause := range s.Body.List {
		var received ast.Expr
		switch operation := clause.(*ast.CommClause).Comm.(type) {
		case nil:
			hasDefault = true
		case *ast.SendStmt:
			f.inSelect[operation] = true
			f.send(operation, "<-"+hooks+".Out("+theSelect+", ", ")(")
		case *ast.ExprStmt:
			received = operation.X
		case *ast.AssignStmt:
			received = operation.Rhs[0]
		}
		if e, ok := ast.Unparen(received).(*ast.UnaryExpr); ok {
			f.inSelect[e] = true
			f.wrap(e.X, hooks+".In("+theSelect+", ", ")")
		}
		separator = "; "
	}
	f.wrap(s, fmt.Sprintf("switch %s := %s.NewSelect(%t); { default: ", theSelect, hooks, hasDefault), " }")
	// A goroutine waits in the last case, which a stack should show at the word select.
	before, after := f.asIfAt(s.Pos(), s.Body.Rbrace)
	f.replace(s.Body.Rbrace, s.Body.End(), separator+before+"case <-"+theSelect+".Choose(): select {} "+after+"}")
}

func (f *file) goStatement(s *ast.GoStmt) {
	_, generic := f.info.Instances[nameIn(s.Call.Fun)]
	if _, builtin := f.callee(s.Call).(*types.Builtin); builtin || generic || !is[*types.Signature](f.info.TypeOf(s.Call.Fun)) || slices.ContainsFunc(s.Call.Args, f.hidesPointer) {
		f.before(s, hooks+".Expect(); ")
	} else {
		f.wrap(s.Call.Fun, hooks+".Go(", ")")
	}
}

// hidesPointer reports whether e is uintptr(p). Only a direct call can keep p alive, with //go:uintptrescapes.
func (f *file) hidesPointer(e ast.Expr) bool {
	call, ok := ast.Unparen(e).(*ast.CallExpr)
	return ok && f.info.Types[call.Fun].IsType() && f.info.TypeOf(call) == types.Typ[types.Uintptr] && f.info.TypeOf(call.Args[0]) == types.Typ[types.UnsafePointer]
}

// core returns what a type is underneath, and for a type parameter what its first term is.
func core(t types.Type) types.Type {
	if t == nil {
		return nil
	}
	switch under := t.Underlying().(type) {
	case *types.Interface:
		for embedded := range under.EmbeddedTypes() {
			if term := core(embedded); term != nil {
				return term
			}
		}
		return nil
	case *types.Union:
		return core(under.Term(0).Type())
	default:
		return under
	}
}

func (f *file) isMap(e ast.Expr) bool { return is[*types.Map](core(f.info.TypeOf(e))) }

// rangeStatement turns a range over a map or a channel into a loop of three clauses, whose variables are
// shared between turns or not just as the range's were.
func (f *file) rangeStatement(s *ast.RangeStmt) {
	hook, given := "RangeMap", []ast.Expr{s.Key, s.Value}
	if is[*types.Chan](core(f.info.TypeOf(s.X))) {
		hook, given = "RangeChannel", given[:1]
		f.atStart(s.Body, hooks+".Turn(); ")
	} else if !f.isMap(s.X) {
		return
	}
	var names []string
	for i, e := range given {
		if s.Tok == token.DEFINE && e != nil && types.ExprString(e) != "_" {
			names = append(names, types.ExprString(e))
		} else {
			names = append(names, fmt.Sprint(theOperand, i))
		}
	}
	f.replace(s.For, s.X.Pos(), fmt.Sprintf("for %s, %s := %s.%s(", theRange, strings.Join(names, ", "), hooks, hook))
	f.replace(s.X.End(), s.Body.Lbrace, fmt.Sprintf("); %s.Next(&%s); ", theRange, strings.Join(names, ", &")))
	if s.Tok == token.ASSIGN {
		assigned := slices.DeleteFunc(given, func(e ast.Expr) bool { return e == nil })
		before, after := f.asIfAt(s.Key.Pos(), s.Body.Lbrace)
		f.atStart(s.Body, before)
		f.atStart(s.Body, " = "+strings.Join(names[:len(assigned)], ", ")+"; "+after, assigned...)
	}
}
