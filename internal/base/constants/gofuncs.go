package constants

import (
	"reflect"
	"runtime"
	"slices"
	"sort"
	"strings"
	"sync"
)

// A goFunction is a function in the runtime's table.
type goFunction struct {
	entry uintptr
	name  string
}

// functionsByPackage lists all Go functions of the binary, by address. The runtime has no such list to
// offer, but the byte before a function belongs to the previous one.
var functionsByPackage = sync.OnceValue(func() map[string][]goFunction {
	end := firstFailing(reflect.ValueOf(strings.Cut).Pointer(), func(pc uintptr) bool { return runtime.FuncForPC(pc) != nil })
	packages := map[string][]goFunction{}
	for f := outermost(end - 1); f != nil && f.Entry() < end; f = outermost(end - 1) {
		end = f.Entry()
		name := f.Name()
		pkg := packageOf(name)
		packages[pkg] = append(packages[pkg], goFunction{end, name})
	}
	for _, functions := range packages {
		slices.Reverse(functions)
	}
	return packages
})

// firstFailing returns the end of the run of addresses from start for which holds is true.
func firstFailing(start uintptr, holds func(uintptr) bool) uintptr {
	step := uintptr(64)
	for holds(start + step) {
		start += step
		step *= 2
	}
	return start + uintptr(sort.Search(int(step), func(i int) bool { return !holds(start + uintptr(i)) }))
}

// endOf returns the address after a function and its padding.
func endOf(entry uintptr) uintptr {
	return firstFailing(entry, func(pc uintptr) bool {
		f := runtime.FuncForPC(pc)
		return f != nil && f.Entry() == entry
	})
}

// outermost returns the function whose last byte is at pc, rather than one inlined there. FuncForPC
// tells them apart only in that it makes a new Func each time for inlined code.
func outermost(pc uintptr) *runtime.Func {
	for ; ; pc-- {
		f := runtime.FuncForPC(pc)
		if f == nil || pc == f.Entry() || f == runtime.FuncForPC(pc) {
			return f
		}
	}
}

// isGoEntry reports whether a Go function begins at an address.
func isGoEntry(addr uintptr) bool {
	f := runtime.FuncForPC(addr)
	return f != nil && f.Entry() == addr
}

// interfaceMethods returns the methods in the table at addr, if it is one by which a type implements an
// interface. Such a table holds the interface, the type, a copy of the type's hash, and the methods.
func interfaceMethods(addr uintptr) []uintptr {
	const typeOffset, hashOffset, methodsOffset = 8, 16, 24
	typ := word(addr + typeOffset)
	if far := max(typ, addr)-min(typ, addr) > 1<<30; far || uint32(word(addr+hashOffset)) != uint32(word(typ+hashOffset)) {
		return nil
	}
	var methods []uintptr
	for slot := addr + methodsOffset; isGoEntry(word(slot)); slot += 8 {
		methods = append(methods, word(slot))
	}
	return methods
}

// packageOf returns "a.org/b" for "a.org/b.(*T[...]).M". The linker escapes dots after the last slash.
func packageOf(name string) string {
	start := strings.LastIndexByte(name, '/') + 1
	return name[:start+max(strings.IndexByte(name[start:], '.'), 0)]
}

// receiverOf returns "T" for "a.org/b.(*T[...]).M" and "a.org/b.T.M", and "" for "a.org/b.F" and its
// closures.
func receiverOf(name string) string {
	name = strings.ReplaceAll(name[len(packageOf(name)):], "[...]", "")
	receiver, method, ok := strings.Cut(strings.TrimPrefix(name, "."), ".")
	if !ok || slices.Contains([]string{"func", "gowrap", "deferwrap", ""}, strings.TrimRight(method, ".0123456789")) {
		return ""
	}
	return strings.Trim(receiver, "(*)")
}
