package constants

import (
	"cmp"
	"runtime"
	"slices"

	"golang.org/x/arch/x86/x86asm"
)

const (
	cBudget = 30_000 // instructions
	// maxDepth keeps the walk near the allocator where that is part of a large library.
	maxDepth = 6
	// maxSystemDepth is less, since soon after its allocator a system library reaches printf and locales.
	maxSystemDepth = 2
	// wrapperDepth is that of the function by which cgo calls the one that the user named.
	wrapperDepth = -1
)

// A cFunction is code outside Go's table. Only the jumps and calls that lead to it show where it is.
type cFunction struct {
	entry    uintptr
	distance int
	depth    int // the calls between an entry and it
}

// A cWalk visits C functions, breadth first.
type cWalk struct {
	budget  int
	visited map[uintptr]bool // instructions
}

// walkC adds the constants of C code. The starts are in order of distance.
func walkC(starts []cFunction, add func(Constant)) {
	if len(starts) == 0 {
		return
	}
	system := loadedSystemLibraries()
	skipped := slices.Clone(system)
	w := cWalk{budget: cBudget, visited: map[uintptr]bool{}}
	for distance := range goBudgets {
		queue := slices.DeleteFunc(slices.Clone(starts), func(f cFunction) bool { return f.distance != distance })
		for ; len(queue) > 0 && w.budget > 0; queue = queue[1:] {
			f := queue[0]
			entry := throughPLT(f.entry)
			if f.depth == 0 {
				skipped = skipped.without(entry)
			}
			if runtime.FuncForPC(entry) != nil || skipped.contain(entry) || f.depth > 0 && reportsFatalError(entry) {
				continue
			}
			code, callees := w.readFunction(entry)
			for _, n := range numbersIn(code, func(uintptr) bool { return false }) {
				add(Constant{Value: n.magnitude(), Compared: n.compared, Distance: distance})
			}
			if f.depth < maxSystemDepth || f.depth < maxDepth && !system.contain(entry) {
				for _, callee := range callees {
					queue = append(queue, cFunction{callee, distance, f.depth + 1})
				}
			}
		}
	}
}

// readFunction returns, by address, the new instructions that jumps reach from entry, and what they call.
func (w *cWalk) readFunction(entry uintptr) (code []instruction, callees []uintptr) {
	for pending := []uintptr{entry}; len(pending) > 0; pending = pending[1:] {
		for pc := pending[0]; !w.visited[pc] && w.budget > 0; w.budget-- {
			in, ok := decode(pc)
			if !ok {
				break
			}
			w.visited[pc] = true
			code = append(code, in)
			call := in.op == x86asm.CALL
			switch target, slot := in.target(), in.static(0); {
			case slot != 0 && (call || in.op == x86asm.JMP):
				callees = append(callees, boundTo(slot))
			case target != 0 && call:
				callees = append(callees, target)
			case target != 0:
				pending = append(pending, target)
			}
			if !in.continues() || call && (endsFunction(in.next) || reportsFatalError(in.target())) {
				break
			}
			pc = in.next
		}
	}
	slices.SortFunc(code, func(a, b instruction) int { return cmp.Compare(a.pc, b.pc) })
	return code, callees
}
