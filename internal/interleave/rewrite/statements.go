package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"slices"
)

// addYields adds the hooks at which a goroutine may be stopped, for the statements directly inside n.
func (f *file) addYields(n ast.Node) {
	var list []ast.Stmt
	switch n := n.(type) {
	case *ast.BlockStmt:
		list = n.List
	case *ast.CaseClause:
		list = n.Body
	case *ast.CommClause:
		list = n.Body
	}
	for _, s := range list {
		f.statement(s, s)
	}
}

func (f *file) access(pos token.Pos) string {
	return fmt.Sprintf("%s.Access(%d)", hooks, f.site(pos, beforeStatement))
}

// first is for the parts of a statement that run first, with a yield before start if they need one.
func (f *file) first(start ast.Stmt, parts ...ast.Node) {
	if f.count(parts...).direct > 0 {
		f.before(start, f.access(start.Pos())+"; ")
	}
	f.splitUp(parts...)
}

// condition puts a yield inside a condition, which may be nil. The comparison makes that fit any type of bool.
func (f *file) condition(e ast.Expr) {
	if f.count(e).direct > 0 {
		f.wrap(e, f.access(e.Pos())+" == true && (", ")")
	}
	f.splitUp(e)
}

// statement handles s. A yield before it goes before start, which includes any label that break may name.
func (f *file) statement(s, start ast.Stmt) {
	switch s := s.(type) {
	case *ast.BlockStmt, *ast.CaseClause, *ast.CommClause, *ast.EmptyStmt:
	case *ast.LabeledStmt:
		switch s.Stmt.(type) {
		case *ast.ForStmt, *ast.RangeStmt, *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.SelectStmt:
			f.statement(s.Stmt, s)
		default:
			f.statement(s.Stmt, s.Stmt)
		}
	case *ast.BranchStmt:
		if s.Tok == token.GOTO {
			f.before(s, hooks+".Turn(); ")
		}
	case *ast.IfStmt:
		f.ifStatement(s)
	case *ast.ForStmt:
		f.forStatement(s, start)
	case *ast.RangeStmt:
		if f.isMap(s.X) {
			f.before(start, f.access(s.Pos())+"; ")
		} else {
			f.first(start, s.X)
		}
	case *ast.SwitchStmt:
		f.first(start, s.Init, s.Tag)
		for _, clause := range s.Body.List {
			for _, e := range clause.(*ast.CaseClause).List {
				if s.Tag == nil {
					f.condition(e)
				}
			}
		}
	case *ast.TypeSwitchStmt:
		f.first(start, s.Init, s.Assign)
	case *ast.SelectStmt:
		if slices.ContainsFunc(s.Body.List, func(c ast.Stmt) bool { return f.count(c.(*ast.CommClause).Comm).direct > 0 }) {
			f.before(start, f.access(s.Pos())+"; ")
		}
	case *ast.GoStmt:
		f.first(start, operands(s.Call)...)
	case *ast.DeferStmt:
		f.first(start, operands(s.Call)...)
		if _, literal := s.Call.Fun.(*ast.FuncLit); !literal && f.count(s.Call).direct > 0 {
			f.after(s, "; defer "+f.access(s.End()))
		}
	case *ast.AssignStmt:
		f.first(start, s)
		f.splitUpdateByCall(s)
	default:
		f.first(start, s)
	}
}

func operands(call *ast.CallExpr) (all []ast.Node) {
	for _, arg := range call.Args {
		all = append(all, arg)
	}
	return all
}

func (f *file) ifStatement(s *ast.IfStmt) {
	if s.Init == nil {
		f.first(s, s.Cond)
	} else {
		f.first(s, s.Init)
		f.condition(s.Cond)
	}
	if next, ok := s.Else.(*ast.IfStmt); ok {
		f.wrap(next, "{ ", " }")
		f.ifStatement(next)
	}
}

func (f *file) forStatement(s *ast.ForStmt, start ast.Stmt) {
	f.first(start, s.Init)
	f.condition(s.Cond)
	if f.count(s.Post).direct > 0 {
		f.yieldBeforePost(s, start)
	}
	f.splitUp(s.Post)
	if !f.isCounted(s) {
		f.atStart(s.Body, hooks+".Turn(); ")
	}
}

// yieldBeforePost puts a yield on each way from a loop's body to its post statement, which has no room for one.
func (f *file) yieldBeforePost(s *ast.ForStmt, start ast.Stmt) {
	yield := func(at token.Pos) string {
		before, after := f.asIfAt(s.Post.Pos(), at)
		return before + f.access(s.Post.Pos()) + "; " + after
	}
	f.atEnd(s.Body, "; "+yield(s.Body.Rbrace))
	labelled, _ := start.(*ast.LabeledStmt)
	ast.PreorderStack(s.Body, nil, func(n ast.Node, stack []ast.Node) bool {
		if b, ok := n.(*ast.BranchStmt); ok && b.Tok == token.CONTINUE {
			if b.Label == nil && !slices.ContainsFunc(stack, isLoop) || b.Label != nil && labelled != nil && b.Label.Name == labelled.Label.Name {
				f.before(b, yield(b.Pos()))
			}
		}
		return true
	})
}

func isLoop(n ast.Node) bool {
	switch n.(type) {
	case *ast.ForStmt, *ast.RangeStmt:
		return true
	}
	return false
}

// isCounted reports whether a loop steps a variable towards a limit, and so is no spin however long it is.
func (f *file) isCounted(s *ast.ForStmt) bool {
	var stepped ast.Expr
	switch post := s.Post.(type) {
	case *ast.IncDecStmt:
		stepped = post.X
	case *ast.AssignStmt:
		if post.Tok == token.ADD_ASSIGN || post.Tok == token.SUB_ASSIGN {
			stepped = post.Lhs[0]
		}
	}
	v := f.variableOf(stepped)
	isCounter := func(e ast.Expr) bool { return v != nil && f.variableOf(e) == v }
	for n := range ast.Preorder(s.Body) {
		switch n := n.(type) {
		case *ast.IncDecStmt:
			if isCounter(n.X) {
				return false
			}
		case *ast.AssignStmt:
			if slices.ContainsFunc(n.Lhs, isCounter) {
				return false
			}
		}
	}
	return limits(s.Cond, isCounter)
}

func limits(condition ast.Expr, isCounter func(ast.Expr) bool) bool {
	e, ok := ast.Unparen(condition).(*ast.BinaryExpr)
	switch {
	case !ok:
		return false
	case e.Op == token.LAND:
		return limits(e.X, isCounter) || limits(e.Y, isCounter)
	}
	return slices.Contains([]token.Token{token.LSS, token.LEQ, token.GTR, token.GEQ}, e.Op) && (isCounter(e.X) || isCounter(e.Y))
}
