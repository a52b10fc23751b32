package rewrite

import (
	"bytes"
	"go/ast"
	"go/types"
	"maps"
	"slices"
	"strings"
)

// A library is a package of the standard library that has names to replace.
type library struct {
	names    string // separated by spaces
	receiver string // in package hook, the variable that has them as methods, if any
	generic  string // one more name, which no method could have
	keeper   string // a declaration that uses the package, where % stands for its qualifier
}

var libraries = map[string]library{
	"sync":    {names: "Mutex RWMutex Cond NewCond WaitGroup Once OnceFunc OnceValue OnceValues Pool Map", keeper: "var _ %Locker"},
	"time":    {names: "Sleep AfterFunc", keeper: "var _ %Duration"},
	"context": {names: "AfterFunc", receiver: "Context.", keeper: "var _ %Context"},
	"runtime": {names: "Gosched NumCPU GOMAXPROCS", keeper: "var _ %Error"},
	"maps":    {names: "All Keys Values", keeper: "var _ = %Clone[map[int]int]"},
	"math/rand": {
		names:    "Int Intn Int31 Int31n Int63 Int63n Uint32 Uint64 Float32 Float64 NormFloat64 ExpFloat64 Perm Shuffle",
		receiver: "Rand.", keeper: "var _ %Source",
	},
	"math/rand/v2": {
		names:    "Int IntN Int32 Int32N Int64 Int64N Uint UintN Uint32 Uint32N Uint64 Uint64N Float32 Float64 NormFloat64 ExpFloat64 Perm Shuffle",
		receiver: "RandV2.", generic: "N", keeper: "var _ %Source",
	},
}

// linkedHooks replaces the functions of the runtime that packages reach with //go:linkname.
var linkedHooks = map[string]string{
	"runtime.procPin": "ProcPin", "sync.runtime_procPin": "ProcPin", "sync/atomic.runtime_procPin": "ProcPin",
	"runtime.procUnpin": "ProcUnpin", "sync.runtime_procUnpin": "ProcUnpin", "sync/atomic.runtime_procUnpin": "ProcUnpin",
	"runtime.fastrand": "RandV2.Uint32", "runtime.cheaprand": "RandV2.Uint32", "runtime.fastrand64": "RandV2.Uint64",
	"runtime.fastrandn": "RandV2.Uint32N", "runtime.cheaprandn": "RandV2.Uint32N",
}

// A timerArgument is the argument of a call that says when a timer is due, and the hook that wraps it.
type timerArgument struct {
	index int
	hook  string
}

var timers = map[string]timerArgument{
	"time.After": {0, "Delay"}, "time.Tick": {0, "Delay"}, "time.NewTimer": {0, "Delay"}, "time.NewTicker": {0, "Delay"},
	"(*time.Timer).Reset": {0, "Delay"}, "(*time.Ticker).Reset": {0, "Delay"},
	"context.WithTimeout": {1, "Delay"}, "context.WithTimeoutCause": {1, "Delay"},
	"context.WithDeadline": {1, "Deadline"}, "context.WithDeadlineCause": {1, "Deadline"},
}

// replaceName puts a hook in the place of a name from the standard library.
func (f *file) replaceName(n ast.Node, stack []ast.Node) {
	switch n := n.(type) {
	case *ast.CallExpr:
		callee, ok := f.callee(n).(*types.Func)
		if !ok {
			return
		}
		if hook := linkedHooks[f.linked[callee]]; hook != "" && !f.hasBody[callee] {
			f.replace(n.Fun.Pos(), n.Fun.End(), hooks+"."+hook)
		}
		if arg, ok := timers[callee.FullName()]; ok && len(n.Args) == callee.Signature().Params().Len() {
			f.wrap(n.Args[arg.index], hooks+"."+arg.hook+"(", ")")
		}
	case *ast.Ident:
		object := f.info.Uses[n]
		if object == nil || object.Pkg() == nil || object.Parent() != object.Pkg().Scope() {
			return
		}
		if l := libraries[object.Pkg().Path()]; n.Name == l.generic {
			f.qualify(n, stack[len(stack)-1], library{keeper: l.keeper})
		} else if slices.Contains(strings.Fields(l.names), n.Name) {
			f.qualify(n, stack[len(stack)-1], l)
		}
	}
}

func (f *file) qualify(name *ast.Ident, parent ast.Node, l library) {
	from, qualifier := name.Pos(), "" // after a dot import there is none
	if selector, ok := parent.(*ast.SelectorExpr); ok && selector.Sel == name {
		from, qualifier = selector.Pos(), types.ExprString(selector.X)+"."
	}
	f.replace(from, name.Pos(), hooks+"."+l.receiver)
	f.keep[strings.Replace(l.keeper, "%", qualifier, 1)] = true
}

func (f *file) writeKeepers(out *bytes.Buffer) {
	for _, declaration := range slices.Sorted(maps.Keys(f.keep)) {
		out.WriteString("\n" + declaration)
	}
	out.WriteString("\n")
}
