package constants

import "golang.org/x/arch/x86/x86asm"

const maxInstructionLength = 15

// An instruction is decoded code with its address. Its op is 0 if only its length is known.
type instruction struct {
	pc, next uintptr
	op       x86asm.Op
	args     x86asm.Args
	bits     int // the width of the first operand
}

// decode reads the instruction at pc. It fails where there is no memory, or no telling the length.
func decode(pc uintptr) (instruction, bool) {
	var buf [maxInstructionLength]byte
	return decodeBytes(pc, read(pc, buf[:]))
}

func decodeBytes(pc uintptr, code []byte) (instruction, bool) {
	if n := vexLength(code); n > 0 {
		return instruction{pc: pc, next: pc + uintptr(n)}, n <= len(code)
	}
	inst, err := x86asm.Decode(code, 64)
	if err != nil || inst.Op == 0 {
		n := escapedLength(code)
		return instruction{pc: pc, next: pc + uintptr(n)}, n > 0 && n <= len(code)
	}
	in := instruction{pc: pc, next: pc + uintptr(inst.Len), op: inst.Op, args: inst.Args, bits: 8 * inst.MemBytes}
	if r, bits := register(inst.Args[0]); r != noRegister {
		in.bits = bits
	}
	return in, true
}

// vexLength returns the length of an instruction with a VEX or EVEX prefix, and otherwise 0.
// Old versions of x86asm take many of these for other instructions, of another length.
func vexLength(code []byte) int {
	if len(code) < 3 {
		return 0
	}
	var prefix int
	var table byte
	switch code[0] {
	case 0xc5:
		prefix, table = 2, 1
	case 0xc4:
		prefix, table = 3, code[1]&0x1f
	case 0x62:
		prefix, table = 4, code[1]&7
	default:
		return 0
	}
	return prefix + lengthFromOpcode(table, code[min(prefix, len(code)):])
}

// escapedLength returns the length of an instruction whose opcode begins with 0F, and otherwise 0.
// All that x86asm lacks without a VEX prefix are of this form: ENDBR64, ADX, SHA and so on.
func escapedLength(code []byte) int {
	n := 0
	for n < len(code) && (code[n] == 0x66 || code[n] == 0xf2 || code[n] == 0xf3 || code[n]&0xf0 == 0x40) {
		n++
	}
	if n+2 > len(code) || code[n] != 0x0f {
		return 0
	}
	switch code[n+1] {
	case 0x38:
		return n + 2 + lengthFromOpcode(2, code[n+2:])
	case 0x3a:
		return n + 2 + lengthFromOpcode(3, code[n+2:])
	}
	return n + 1 + lengthFromOpcode(1, code[n+1:])
}

// lengthFromOpcode measures an opcode of table 1 (0F), 2 (0F 38) or 3 (0F 3A) with its operands.
// If code ends early, the length lies beyond it.
func lengthFromOpcode(table byte, code []byte) int {
	var padded [3]byte
	copy(padded[:], code)
	opcode, mode, rm, base := padded[0], padded[1]>>6, padded[1]&7, padded[2]&7
	if table == 1 && opcode == 0x77 { // VZEROUPPER and VZEROALL have no operands
		return 1
	}
	n := 2
	if mode != 3 && rm == 4 { // a SIB byte names the base
		n, rm = 3, base
	}
	switch {
	case mode == 1:
		n++
	case mode == 2, mode == 0 && rm == 5:
		n += 4
	}
	if table == 3 || table == 1 && (opcode&0xfc == 0x70 || opcode == 0xc2 || opcode >= 0xc4 && opcode <= 0xc6) {
		n++ // an immediate
	}
	return n
}

// The numbers of the general registers that have a role of their own.
const (
	noRegister = -1
	ax         = 0
	dx         = 2
	sp         = 4
	bp         = 5
)

// register returns the number and the width of the general register that an operand is.
func register(arg x86asm.Arg) (number, bits int) {
	r, _ := arg.(x86asm.Reg)
	switch {
	case r >= x86asm.AL && r <= x86asm.BL:
		return int(r - x86asm.AL), 8
	case r >= x86asm.AH && r <= x86asm.R15B: // AH to BH are followed by the low bytes of the rest
		return int(r - x86asm.AH), 8
	case r >= x86asm.AX && r <= x86asm.R15W:
		return int(r - x86asm.AX), 16
	case r >= x86asm.EAX && r <= x86asm.R15L:
		return int(r - x86asm.EAX), 32
	case r >= x86asm.RAX && r <= x86asm.R15:
		return int(r - x86asm.RAX), 64
	}
	return noRegister, 0
}

// target returns where a direct call or jump leads, and otherwise 0.
func (in *instruction) target() uintptr {
	if rel, ok := in.args[0].(x86asm.Rel); ok {
		return in.next + uintptr(rel)
	}
	return 0
}

// static returns the address of operand i if it is relative to RIP, and otherwise 0.
func (in *instruction) static(i int) uintptr {
	if m, ok := in.args[i].(x86asm.Mem); ok && m.Base == x86asm.RIP {
		return in.next + uintptr(displacement(m))
	}
	return 0
}

// continues reports whether the next instruction can run after this one.
func (in *instruction) continues() bool {
	switch in.op {
	case x86asm.JMP, x86asm.RET, x86asm.UD1, x86asm.UD2, x86asm.HLT, x86asm.INT:
		return false
	}
	return true
}

// displacement extends the sign, which old versions of x86asm do not.
func displacement(m x86asm.Mem) int64 { return int64(int32(m.Disp)) }
