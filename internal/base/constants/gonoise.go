package constants

import (
	"runtime"
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// takesMadeUpArguments reports whether the compiler, not the source, chooses the numbers passed to a
// function: sizes of types, lengths of strings, and the identifiers of instrumentation.
func takesMadeUpArguments(callee uintptr) bool {
	name, ok := strings.CutPrefix(runtime.FuncForPC(callee).Name(), "runtime.")
	return ok && slices.ContainsFunc([]string{"libfuzzer", "race", "checkptr", "panic", "concatstring", "memequal", "mallocgc"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// isGoNoise recognizes, by the instructions around it, a number that Go's compiler has made up.
func isGoNoise(code []instruction, n number) bool {
	in := &code[n.at]
	if n.compared {
		return false
	}
	if in.op != x86asm.MOV { // -race computes the address of each field that is used
		return in.args[0] == x86asm.RAX && slices.ContainsFunc(code[n.at:min(n.at+4, len(code))], checksForRace)
	}
	if in.bits == 32 && in.static(0) != 0 { // -cover numbers each function in its counters
		return true
	}
	around := code[max(n.at-2, 0):min(n.at+3, len(code))]
	for i := range around {
		addr := around[i].static(1)
		if around[i].op != x86asm.LEA || addr == 0 {
			continue
		}
		if isText(addr, n.magnitude()) || in.bits == 32 && slices.ContainsFunc(around[i:], storesAtomically) {
			return true
		}
	}
	return false
}

func checksForRace(in instruction) bool {
	name := calleeOf(in)
	return strings.HasPrefix(name, "runtime.raceread") || strings.HasPrefix(name, "runtime.racewrite")
}

func calleeOf(in instruction) string {
	if in.op != x86asm.CALL {
		return ""
	}
	return runtime.FuncForPC(in.target()).Name()
}

// storesAtomically recognizes how -covermode=atomic numbers a function, without and with -race.
func storesAtomically(in instruction) bool {
	return in.op == x86asm.XCHG && in.bits == 32 || calleeOf(in) == "sync/atomic.StoreUint32"
}

// isText reports whether an address and a length look like a string literal.
func isText(addr uintptr, length uint64) bool {
	var buf [256]byte
	if length > uint64(len(buf)) {
		return false
	}
	return !slices.ContainsFunc(read(addr, buf[:length]), func(c byte) bool { return c < ' ' && c != '\n' && c != '\t' })
}
