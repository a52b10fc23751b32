package rewrite

import (
	"go/ast"
	"go/token"
	"go/types"
)

// accesses counts what some code does that another goroutine could tell. Each count may be too high.
type accesses struct {
	direct int // loads and stores of memory that may be shared, and calls of code that may have no hooks
	calls  int // calls and receives, with hooks of their own or not
}

func (a accesses) total() int { return a.direct + a.calls }

// pure has the packages whose functions use nothing shared.
var pure = map[string]bool{"math": true, "math/bits": true, "errors": true, "strconv": true, "strings": true, "cmp": true, "unicode": true}

// yieldsItself has the functions whose hooks do. Those that unlock need not: see facts.triesLocks.
var yieldsItself = map[string]bool{
	"(*sync.Mutex).Lock": true, "(*sync.RWMutex).Lock": true, "(*sync.RWMutex).RLock": true, "(sync.Locker).Lock": true,
	"(*sync.Cond).Wait": true, "(*sync.WaitGroup).Wait": true, "runtime.Gosched": true, "fmt.Errorf": true,
}

var unlocks = map[string]bool{"(*sync.Mutex).Unlock": true, "(*sync.RWMutex).Unlock": true, "(*sync.RWMutex).RUnlock": true, "(sync.Locker).Unlock": true}

// count counts the accesses of expressions and simple statements, any of which may be nil.
func (f *facts) count(nodes ...ast.Node) accesses {
	c := counter{facts: f}
	for _, n := range nodes {
		c.value(n)
	}
	return c.accesses
}

type counter struct {
	*facts
	accesses
}

func (c *counter) value(n ast.Node) {
	if n == nil {
		return
	}
	ast.Inspect(n, func(n ast.Node) bool {
		e, ok := n.(ast.Expr)
		if !ok {
			return true
		}
		if known := c.info.Types[e]; known.Value != nil || known.IsType() {
			return false
		}
		switch e := e.(type) {
		case *ast.FuncLit:
			return false
		case *ast.CallExpr:
			c.call(e)
			return false
		case *ast.UnaryExpr:
			switch e.Op {
			case token.ARROW:
				c.calls++
			case token.AND:
				c.address(e.X)
				return false
			}
		case *ast.Ident, *ast.SelectorExpr, *ast.IndexExpr, *ast.StarExpr:
			if c.isSharedPlace(e) {
				c.direct++
			}
			c.address(e)
			return false
		}
		return true
	})
}

// isSharedPlace reports whether e is a place in memory that may be shared.
func (f *facts) isSharedPlace(e ast.Expr) bool {
	if v := f.variableOf(e); v != nil {
		return !v.IsField() && f.isShared(v)
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.SelectorExpr:
		if s := f.info.Selections[e]; s != nil {
			return s.Kind() == types.FieldVal
		}
		return f.info.Uses[e.Sel] == nil // it is C's
	case *ast.IndexExpr:
		return !is[*types.Signature](f.info.TypeOf(e.X))
	case *ast.StarExpr:
		return true
	}
	return false
}

// address counts what it takes to find a place.
func (c *counter) address(e ast.Expr) {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
	case *ast.SelectorExpr:
		if s := c.info.Selections[e]; s != nil && (s.Kind() == types.FieldVal && !s.Indirect() || c.takesAddress(e)) {
			c.address(e.X)
		} else {
			c.value(e.X)
		}
	case *ast.IndexExpr:
		if c.value(e.Index); is[*types.Array](c.info.TypeOf(e.X)) {
			c.address(e.X)
		} else {
			c.value(e.X)
		}
	case *ast.StarExpr:
		c.value(e.X)
	default:
		c.value(e)
	}
}

func (c *counter) call(call *ast.CallExpr) {
	for _, arg := range call.Args {
		c.value(arg)
	}
	switch callee := c.callee(call).(type) {
	case *types.Builtin:
		if usesMemory(callee.Name(), call, c.info) {
			c.direct++
		}
		return
	case *types.Func:
		if name := callee.FullName(); c.computes[callee] || yieldsItself[name] || unlocks[name] && !c.triesLocks || callee.Pkg() != nil && pure[callee.Pkg().Path()] && callee.Signature().Recv() == nil {
			return
		}
		if !c.hasBody[callee] {
			c.direct++
		}
	default:
		if c.info.Types[call.Fun].IsType() {
			return
		}
		c.direct++
	}
	c.calls++
	c.value(call.Fun)
}

func usesMemory(builtin string, call *ast.CallExpr, info *types.Info) bool {
	switch builtin {
	case "append", "copy", "clear", "delete", "close":
		return true
	case "len":
		return is[*types.Map](info.TypeOf(call.Args[0])) || is[*types.Chan](info.TypeOf(call.Args[0]))
	}
	return false
}
