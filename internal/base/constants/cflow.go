package constants

import "golang.org/x/arch/x86/x86asm"

const alignment = 16 // of functions and loops in optimized C

// firstEffective returns the first instruction from pc that is neither padding nor an ENDBR64.
func firstEffective(pc uintptr) instruction {
	for range 8 {
		in, ok := decode(pc)
		if !ok || in.op != 0 && in.op != x86asm.NOP {
			return in
		}
		pc = in.next
	}
	return instruction{}
}

// throughPLT returns where the stub at addr leads, or addr if there is none.
func throughPLT(addr uintptr) uintptr {
	if in := firstEffective(addr); in.op == x86asm.JMP && in.static(0) != 0 {
		return boundTo(in.static(0))
	}
	return addr
}

// boundTo returns the function in a slot, or 0 if the slot still leads to the dynamic linker, by way of
// code that pushes the slot's number.
func boundTo(slot uintptr) uintptr {
	in := firstEffective(word(slot))
	if _, immediate := in.args[0].(x86asm.Imm); immediate && in.op == x86asm.PUSH {
		return 0
	}
	return word(slot)
}

// reportsFatalError recognizes the likes of __assert_fail, which lead to printf and its many numbers:
// short code without a branch, whose last instruction is a call.
func reportsFatalError(entry uintptr) bool {
	const longest = 32
	pc := entry
	for range longest {
		in, ok := decode(pc)
		if !ok || !in.continues() || in.op != x86asm.CALL && in.target() != 0 {
			return false
		}
		if pc = in.next; in.op == x86asm.CALL && endsFunction(pc) {
			return true
		}
	}
	return false
}

// startsLoop reports whether a jump leads back to start before the code there returns.
func startsLoop(start uintptr) bool {
	const longest = 64
	pc := start
	for range longest {
		in, ok := decode(pc)
		if in.op != x86asm.CALL && in.target() == start {
			return true
		}
		if !ok || in.op == x86asm.RET {
			break
		}
		pc = in.next
	}
	return false
}

// endsFunction guesses that the call before pc never returns, as one to abort. What follows is then
// padding that is not there for a loop, or the aligned prologue of another function.
func endsFunction(pc uintptr) bool {
	const endbr64Length = 4
	in := firstEffective(pc)
	skipped := in.pc - pc
	if in.pc%alignment != 0 && (in.pc%alignment != endbr64Length || skipped < endbr64Length) {
		return false
	}
	prologue := in.op == x86asm.PUSH || in.op == x86asm.SUB && in.args[0] == x86asm.RSP
	return prologue || skipped > 1 && !startsLoop(in.pc) // unoptimized code has one NOP after any call
}
