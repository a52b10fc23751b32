package constants

import (
	"math"
	"math/bits"

	"golang.org/x/arch/x86/x86asm"
)

// A number is an operand that may be a constant of the source.
type number struct {
	at       int // the index of its instruction
	value    int64
	compared bool
	noise    bool
}

func (n *number) magnitude() uint64 {
	if n.value < 0 {
		return -uint64(n.value)
	}
	return uint64(n.value)
}

// contents is what is known of a register.
type contents struct {
	loaded  *number // it holds this number
	exact   int64   // all 64 bits of that number
	lowered int64   // it holds an unknown value less this
	product bool    // it holds the low half of a product with a magic multiplier
	stack   bool    // it points into the stack
}

type registers [16]contents

// A scanner follows the registers through one function, in one pass by address. Where paths join it
// believes the one that falls through, which is enough since compilers load a constant near its use.
type scanner struct {
	regs    registers
	spilled map[x86asm.Mem]contents // instrumentation puts a call between a subtraction and its comparison
	at      int
	numbers []*number
}

// numbersIn returns the numbers of a function, without 0 and without those that the compiler made up.
// madeUp says whether the arguments of a call to an address are of that kind.
func numbersIn(code []instruction, madeUp func(callee uintptr) bool) []number {
	s := scanner{spilled: map[x86asm.Mem]contents{}}
	atTarget := map[uintptr]*registers{}
	for i := range code {
		in := &code[i]
		if i > 0 && (!code[i-1].continues() || code[i-1].next != in.pc) {
			s.forget()
			if saved := atTarget[in.pc]; saved != nil {
				s.regs = *saved
			}
		}
		s.at, s.regs[sp] = i, contents{stack: true}
		switch target := in.target(); {
		case in.op == x86asm.CALL:
			if madeUp(target) {
				for _, r := range s.regs {
					r.discard()
				}
			}
			s.forget()
		case target > in.pc && atTarget[target] == nil:
			saved := s.regs
			atTarget[target] = &saved
		default:
			s.step(in)
		}
	}
	var kept []number
	for _, n := range s.numbers {
		if !n.noise && n.value != 0 && !spellsText(uint64(n.value)) {
			kept = append(kept, *n)
		}
	}
	return kept
}

// forget clears the registers but for the frame pointer, which holds throughout a function.
func (s *scanner) forget() { s.regs = registers{bp: {stack: s.regs[bp].stack}} }

func (c contents) discard() {
	if c.loaded != nil {
		c.loaded.noise = true
	}
}

func (s *scanner) add(value int64, compared bool) *number {
	n := &number{at: s.at, value: value, compared: compared}
	s.numbers = append(s.numbers, n)
	return n
}

// operand returns what is known of an operand. An immediate is added to the numbers.
func (s *scanner) operand(in *instruction, i int) contents {
	if imm, ok := in.args[i].(x86asm.Imm); ok {
		c := contents{exact: int64(imm)}
		if in.op == x86asm.MOV && in.bits == 32 {
			c.exact = int64(uint32(imm))
		}
		value := int64(imm)
		if in.op == x86asm.MOV || in.op == x86asm.CMP {
			value = likelyValue(value, in.bits)
		}
		c.loaded = s.add(value, false)
		return c
	}
	return s.held(in.args[i])
}

func (s *scanner) held(arg x86asm.Arg) contents {
	if r, _ := register(arg); r != noRegister {
		return s.regs[r]
	}
	m, _ := arg.(x86asm.Mem)
	return s.spilled[m]
}

func (s *scanner) step(in *instruction) {
	var result contents
	switch in.op {
	case x86asm.MOV:
		result = s.operand(in, 1)
	case x86asm.LEA:
		result = s.address(in)
	case x86asm.CMP:
		s.compare(s.operand(in, 0), s.operand(in, 1), in.bits)
		return
	case x86asm.TEST:
		s.operand(in, 1)
		return
	case x86asm.ADD:
		result = sum(s.operand(in, 0), s.operand(in, 1), in.bits)
	case x86asm.SUB:
		b := s.operand(in, 1)
		b.exact = -b.exact
		result = sum(s.operand(in, 0), b, in.bits)
	case x86asm.AND, x86asm.OR, x86asm.XOR:
		if b := s.operand(in, 1); s.held(in.args[0]).stack {
			b.discard()
		}
	case x86asm.ROL, x86asm.ROR:
		result.product = s.held(in.args[0]).product
	case x86asm.MUL, x86asm.IMUL:
		if in.args[1] == nil {
			multiply(s.regs[ax], s.held(in.args[0]))
			s.regs[ax], s.regs[dx] = contents{}, contents{}
			return
		}
		other := 0
		if in.args[2] != nil {
			other = 2
		}
		result.product = multiply(s.operand(in, 1), s.operand(in, other))
	case x86asm.DIV, x86asm.IDIV, x86asm.CQO, x86asm.CDQ, x86asm.CMPXCHG:
		s.regs[ax], s.regs[dx] = contents{}, contents{}
		return
	case x86asm.XCHG, x86asm.XADD:
		if r, _ := register(in.args[1]); r != noRegister {
			s.regs[r] = contents{}
		}
	case x86asm.PUSH, x86asm.NOP, x86asm.BT:
		return
	case x86asm.POP:
		if in.args[0] == x86asm.RBP { // code after this return may still use the frame pointer
			return
		}
	case 0:
		s.forget()
	}
	if r, _ := register(in.args[0]); r != noRegister {
		s.regs[r] = result
	} else if m, ok := in.args[0].(x86asm.Mem); ok && m.Base == x86asm.RSP {
		// A number on the stack is rather the first value of a variable, as constants are loaded anew.
		s.spilled[m] = contents{lowered: result.lowered, product: result.product}
	}
}

// address treats LEA as the addition that it often is.
func (s *scanner) address(in *instruction) contents {
	m, _ := in.args[1].(x86asm.Mem)
	if m.Base == x86asm.RIP {
		return contents{}
	}
	base, index := s.held(m.Base), s.held(m.Index)
	if d := displacement(m); d != 0 {
		result := sum(base, contents{loaded: s.add(d, false), exact: d}, in.bits)
		if m.Index != 0 {
			result.lowered = 0
		}
		return result
	}
	if m.Scale == 1 {
		return sum(base, index, in.bits)
	}
	return contents{stack: base.stack}
}

func sum(a, b contents, width int) contents {
	if b.loaded == nil {
		a, b = b, a
	}
	if a.stack || a.product {
		b.discard()
		return contents{stack: a.stack, product: a.product}
	}
	if width == 32 {
		b.exact = int64(int32(b.exact))
	}
	if a.loaded == nil && b.exact < 0 {
		return contents{lowered: a.lowered - b.exact}
	}
	return contents{}
}

// multiply discards a factor that stands for a division or belongs to a hash, and reports whether
// there was one. People choose large factors that are round, as units of size and time are.
func multiply(a, b contents) (magic bool) {
	for _, c := range []contents{a, b} {
		if c.loaded == nil {
			continue
		}
		if m := c.loaded.magnitude(); m >= 1<<24 && m%1000_000 != 0 && m%(1<<20) != 0 {
			c.discard()
			magic = true
		}
	}
	return magic
}

func (s *scanner) compare(a, b contents, width int) {
	if b.loaded == nil {
		a, b = b, a
	}
	if b.loaded == nil {
		return
	}
	b.discard() // it is added again here, where the width and the line of the comparison are known
	value := likelyValue(b.exact, width)
	if a.product {
		s.add(divisor(b.exact, width), true)
		return
	}
	if a.lowered > 0 && value >= 0 {
		s.add(a.lowered, true)
		s.add(a.lowered+value, true)
	}
	s.add(value, true)
}

// divisor recovers d from the test x%d == 0, which compilers turn into a multiplication whose result
// is compared with about 2^width/d. It returns 0 if the limit is too small to tell d.
func divisor(limit int64, width int) int64 {
	largest := uint64(math.MaxUint64) >> (64 - width)
	l := uint64(limit) & largest
	if bits.Len64(l) < width/4 {
		return 0
	}
	return int64(math.Round(float64(largest) / float64(l)))
}

// likelyValue decides whether the top bit of a narrow operand is a sign. Negative numbers in source are
// small, while an unsigned limit such as 3e9 is near the middle of the range.
func likelyValue(value int64, width int) int64 {
	if width <= 0 || width >= 64 {
		return value
	}
	signed := value << (64 - width) >> (64 - width)
	if signed < -1<<(width-8) {
		return signed + 1<<width
	}
	return signed
}

// spellsText recognizes a piece of a short string, which compilers compare and copy as an integer.
// Four bytes must be letters, as one in fifty random numbers would pass for printable.
func spellsText(v uint64) bool {
	low, high, n := byte(' '), byte('~'), 8
	if v <= math.MaxUint32 {
		const lowerCase = 0x20202020
		v, low, high, n = v|lowerCase, 'a', 'z', 4
	}
	for i := range n {
		if c := byte(v >> (8 * i)); c < low || c > high {
			return false
		}
	}
	return true
}
