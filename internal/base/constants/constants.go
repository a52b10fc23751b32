// Package constants finds the numbers in the machine code of a target, so that a search can aim at
// its thresholds. It reads the memory of this process and needs no symbol table.
//
// Machine code does not say what a number means, so the result is a guess: it holds some numbers that
// are no thresholds, and lacks those that are computed or lie in data.
package constants

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
)

// A Constant is a number in the code.
type Constant struct {
	// Value is above 0. A negative immediate or displacement is given negated.
	Value uint64
	// Compared says that a branch depends on it: it is an operand of a comparison, an end of a range
	// check, or the divisor of a test for a remainder of 0.
	Compared bool
	// Distance is 0 in code that the entries reach by direct calls, closures and method values, 1 in
	// other methods of the types reached and what they reach, and 2 in the rest of the packages reached.
	Distance int
	// Where is a file and a line, such as "heap.go:42", or "" in C.
	Where string
}

var cache = struct {
	sync.Mutex
	results map[string][]Constant
}{results: map[string][]Constant{}}

// Of reads the code of this process from entries, which are Go or C functions. Each Value comes once,
// the most promising first: nearer, then compared. The order is the same in every process of one binary,
// except that a call between C libraries is followed only once the dynamic linker has bound it.
//
// Results are cached by address, so a C library must stay loaded. Of is safe for concurrent use, never
// panics, and returns nil on processors other than amd64.
func Of(entries []uintptr) []Constant {
	if runtime.GOARCH != "amd64" {
		return nil
	}
	key := fmt.Sprint(entries)
	cache.Lock()
	defer cache.Unlock()
	result, ok := cache.results[key]
	if !ok {
		result = rank(collect(entries))
		cache.results[key] = result
	}
	return slices.Clone(result)
}

func collect(entries []uintptr) (found []Constant) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	// The decoder may be given bytes that are no code. A search can do with what was found until then.
	defer func() { _ = recover() }()
	add := func(c Constant) { found = append(found, c) }

	var inGo []uintptr
	var inC []cFunction
	for _, entry := range entries {
		if f := runtime.FuncForPC(entry); f != nil {
			inGo = append(inGo, f.Entry())
		} else {
			inC = append(inC, cFunction{entry: entry})
		}
	}
	walkC(append(inC, walkGo(inGo, add)...), add)
	return found
}

// rank keeps the best finding of each value. Ties stay in the order of finding, which unlike that of
// addresses does not depend on where libraries were loaded.
func rank(found []Constant) []Constant {
	cost := func(c Constant) int {
		if c.Compared {
			return 2 * c.Distance
		}
		return 2*c.Distance + 1
	}
	slices.SortStableFunc(found, func(a, b Constant) int { return cmp.Compare(cost(a), cost(b)) })
	var best []Constant
	seen := map[uint64]bool{}
	for _, c := range found {
		if !seen[c.Value] {
			seen[c.Value] = true
			best = append(best, c)
		}
	}
	return best
}
