package blocks

import (
	"errors"
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/internal/gocode"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The Go expressions that violations are shown by, over the variables and helpers of code.go. One on the
// last request's block begins with "err == nil", since a mended target may refuse that request.

// copyVar names the variable that holds what a block was filled with.
func copyVar(name script.Name) string { return name.String() + "Filled" }

// offsetVar names the variable that holds where a block was put.
func offsetVar(name script.Name) string { return name.String() + "Offset" }

// beforeCall marks a violation that a step found before it called the target, so that the code leaves that call out.
func beforeCall(v *machine.Violation) *machine.Violation {
	v.CallsAgo = 1
	return v
}

// unshownIfNameless drops the condition of a violation, which may be nil, on a block that a race has left.
// The code has no variable for it.
func unshownIfNameless(v *machine.Violation) *machine.Violation {
	if v != nil && slices.Contains(v.Names, 0) {
		v.Shown = ""
	}
	return v
}

func (t *target) addressCode(name script.Name) string {
	if t.heap {
		return "address(" + gocode.Var(name) + ")"
	}
	return "ranges.Offset(" + gocode.Var(name) + ")"
}

func (t *target) bytesCode(name script.Name) string {
	if t.heap {
		return gocode.Var(name)
	}
	return "ranges.Bytes(" + gocode.Var(name) + ")"
}

// usableCode returns the bytes that the caller may use, of a block of size.
func (t *target) usableCode(name script.Name, size uint64) string {
	switch b := t.bytesCode(name); {
	case !t.heap:
		return fmt.Sprintf("%s[:%d]", b, size)
	case t.promises.OwnsCap:
		return fmt.Sprintf("%s[:cap(%[1]s)]", b)
	default:
		return b
	}
}

// offsetCode returns the offset of a start, which counts from Base.
func offsetCode(start uint64, baseIsZero bool) string {
	switch {
	case baseIsZero:
		return fmt.Sprint(start)
	case start == 0:
		return "ranges.Base"
	case int64(start) < 0:
		return fmt.Sprint("ranges.Base-", -start)
	}
	return fmt.Sprint("ranges.Base+", start)
}

// refusedAs returns the condition that the last request was refused in the way that err stands for.
func refusedAs(err error) string {
	if errors.Is(err, errNilSlice) {
		return "err == nil && got == nil"
	}
	return "err != nil"
}

func (m *blockMachine) grantedCode(name script.Name) string {
	if m.heap {
		return "err == nil && " + gocode.Var(name) + " != nil"
	}
	return "err == nil"
}

func (m *blockMachine) placedCode(s slot, start uint64) string {
	address := m.target.addressCode(m.blocks[s].name)
	if m.heap {
		return fmt.Sprintf("err == nil && %s == address(heap.Memory)+%d", address, start)
	}
	return fmt.Sprintf("err == nil && %s == %s", address, offsetCode(start, m.base == 0))
}

// outOfBoundsCode takes inside as outOfBounds does.
func (m *blockMachine) outOfBoundsCode(b *block, inside bool) string {
	granted, offset := m.grantedCode(b.name), m.target.addressCode(b.name)
	switch {
	case inside || b.size > m.size:
		return granted
	case m.heap:
		return fmt.Sprintf("%s && !inside(%s, heap.Memory)", granted, m.target.usableCode(b.name, b.size))
	case m.base == 0:
		return fmt.Sprintf("%s && %s > %d", granted, offset, m.size-b.size)
	}
	return fmt.Sprintf("%s && (%s < ranges.Base || %[2]s > ranges.Base+%d)", granted, offset, m.size-b.size)
}

func (m *blockMachine) overlapCode(a, b *block) string {
	t := m.target
	if m.heap {
		return fmt.Sprintf("err == nil && overlap(%s, %s)", t.usableCode(a.name, a.size), t.usableCode(b.name, b.size))
	}
	x, y := t.addressCode(a.name), t.addressCode(b.name)
	if a.size == 1 && b.size == 1 {
		return fmt.Sprintf("err == nil && %s == %s", x, y)
	}
	// Differences, since the end of a range may be past the top of the type.
	return fmt.Sprintf("err == nil && (%s-%s < %d || %[2]s-%[1]s < %[4]d)", x, y, b.size, a.size)
}
