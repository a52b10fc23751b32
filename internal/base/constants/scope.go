package constants

import (
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
)

const harness = "github.com/allocheck/allocheck/"

// A source is where an instruction was written.
type source struct {
	function, file string
	line           int
}

func sourceIn(f *runtime.Func, pc uintptr) source {
	file, line := f.FileLine(pc)
	return source{f.Name(), file, line}
}

// sourceAt returns the innermost of the functions that are inlined at pc.
func sourceAt(pc uintptr) source { return sourceIn(runtime.FuncForPC(pc), pc) }

// sourceOf returns the function itself, even if its first instruction comes from another.
func sourceOf(entry, end uintptr) source { return sourceIn(outermost(end-1), entry) }

func (s source) inTest() bool { return strings.HasSuffix(s.file, "_test.go") }

// roots returns the folders of the standard library and of the harness, as this binary spells them.
// With -trimpath the first is "".
var roots = sync.OnceValues(func() (standard, own string) {
	_, file, _, _ := runtime.Caller(0)
	gc := sourceAt(reflect.ValueOf(runtime.GC).Pointer()).file
	return strings.TrimSuffix(path.Dir(gc), "runtime"), strings.TrimSuffix(path.Dir(file), "internal/base/constants")
})

// pkg returns the import path. It goes by the file where it can, since a closure in an inlined function
// is named after the caller.
func (s source) pkg() string {
	standard, own := roots()
	dir := s.file[:max(strings.LastIndexByte(s.file, '/'), 0)]
	if rest, ok := strings.CutPrefix(dir, standard); ok && (standard != "" || dir != "" && !strings.ContainsAny(firstElement(dir), ".:")) {
		return rest
	}
	if rest, ok := strings.CutPrefix(dir, own); ok { // second, as Go may be installed inside the checkout
		return harness + rest
	}
	return strings.TrimSuffix(packageOf(s.function), "_test")
}

func firstElement(pkg string) string {
	first, _, _ := strings.Cut(pkg, "/")
	return first
}

// A scope tells the target's code from that of the standard library and the harness. It holds the first
// elements of the entries' import paths, since a module need not have a dot in its name.
type scope map[string]bool

func scopeOf(entries []uintptr) scope {
	s := scope{"main": true}
	for _, entry := range entries {
		s[firstElement(sourceOf(entry, endOf(entry)).pkg())] = true
	}
	delete(s, "reflect") // all functions made by reflection share an entry there
	return s
}

func (s scope) includes(src source) bool {
	pkg := src.pkg()
	if rest, ok := strings.CutPrefix(pkg, harness); ok {
		within := func(dir string) bool { return rest == dir || strings.HasPrefix(rest, dir+"/") }
		return src.inTest() || within("internal/defect") || rest == "internal/catalog" ||
			!slices.ContainsFunc([]string{"props", "fuzz", "model", "internal"}, within)
	}
	first := firstElement(pkg)
	return s[first] || strings.Contains(first, ".")
}
