package malloc

import (
	"bytes"
	"fmt"
	"math/bits"
	"syscall"

	"github.com/allocheck/allocheck/internal/kinds/blocks"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/malloc/cmem"
	"github.com/allocheck/allocheck/internal/kinds/malloc/mallocdef"
	"github.com/allocheck/allocheck/internal/machine"
)

// The calls into a malloc family, and the rules that the C standard and POSIX put on each. They are
// made from inside the machine for heaps, by many goroutines in a race, so a broken rule is
// reported by a panic.

const (
	pointerSize = bits.UintSize / 8
	// fundamentalAlign is that of max_align_t.
	fundamentalAlign = 2 * pointerSize
)

func (m *mallocMachine) heap() blocks.Heap {
	h := blocks.Heap{Alloc: m.alloc}
	if m.lib.AlignedAlloc != nil || m.lib.PosixMemalign != nil {
		h.AllocAligned = m.allocAligned
	}
	if m.lib.Realloc != nil {
		h.Realloc = m.realloc
	}
	if m.lib.Free != nil {
		h.Free = func(b []byte) error {
			m.lib.Free(cmem.Address(b))
			return nil
		}
	}
	return h
}

// report ends the run with a violation, unless its rule is ignored. It is for rules after which the
// run can go on.
func (m *mallocMachine) report(v *machine.Violation) {
	if m.env.UnlessIgnored(v) != nil {
		panic(v)
	}
}

// A request is a call for memory, as C sees it.
type request struct {
	function string
	size     uintptr
	shown    uintptr // the size that the machine for heaps sees: less than size for a huge request
}

func (m *mallocMachine) request(function string, shown int) request {
	if m.step.Op == commondef.Race {
		return request{function, uintptr(shown), uintptr(shown)}
	}
	return request{function, uintptr(min(requestedSize(m.step), uint64(^uintptr(0)))), uintptr(shown)}
}

func (m *mallocMachine) alloc(shown int) ([]byte, error) {
	r := m.request("malloc", shown)
	switch op := m.step.Op; {
	case op == mallocdef.Calloc:
		return m.calloc(r, uintptr(m.step.Args[0]), uintptr(m.step.Args[1]))
	case op == commondef.Race && shown%4 == 3 && m.lib.Calloc != nil:
		return m.calloc(r, 1, r.size)
	case op == mallocdef.ReallocNull:
		r.function = "realloc"
		return m.judgeBlock(r, m.lib.Realloc(0, r.size), true)
	}
	return m.judgeBlock(r, m.lib.Malloc(r.size), true)
}

func (m *mallocMachine) calloc(r request, count, size uintptr) ([]byte, error) {
	r.function = "calloc"
	at := m.lib.Calloc(count, size)
	if high, low := bits.Mul(uint(count), uint(size)); high != 0 && at != 0 {
		panic(blockdef.RuleBounds.Broke("calloc(%d, %d) returned a block, though the product overflows (it wraps to %d)", count, size, low))
	}
	b, err := m.judgeBlock(r, at, true)
	if err != nil || r.size == 0 {
		return b, err
	}
	// Reading costs page faults, so a fast run and a huge block have only their ends read.
	const end = 8192
	all, skipped := cmem.Bytes(at, r.size, r.size), 0
	if (!m.env.Thorough || r.size != r.shown) && len(all) > 2*end {
		m.checkZero(all, 0, end)
		skipped = len(all) - end
	}
	m.checkZero(all, skipped, len(all))
	return b, nil
}

func (m *mallocMachine) checkZero(b []byte, from, to int) {
	if bytes.Count(b[from:to], []byte{0}) != to-from {
		bad := min(to-len(bytes.TrimLeft(b[from:to], "\x00")), to-1)
		m.report(blockdef.RuleZeroed.Broke("byte %d of the %d that calloc returned is %#02x", bad, len(b), b[bad]))
	}
}

func (m *mallocMachine) realloc(b []byte, shown int) ([]byte, error) {
	r := m.request("realloc", shown)
	// NULL for a size of 0 may mean that the block was freed or that it was not. It is left alone.
	return m.judgeBlock(r, m.lib.Realloc(cmem.Address(b), r.size), true)
}

func (m *mallocMachine) allocAligned(shown, align int) ([]byte, error) {
	r := m.request("aligned_alloc", shown)
	if op := m.step.Op; op == blockdef.Aligned || op == commondef.Race && m.lib.AlignedAlloc != nil {
		return m.judgeBlock(r, m.lib.AlignedAlloc(uintptr(align), r.size), false)
	}
	r.function, align = "posix_memalign", max(align, pointerSize)
	at, code := m.posixMemalign(uintptr(align), r.size)
	// POSIX has no code for an alignment that is too large, and some say EINVAL.
	if code != 0 && code != syscall.ENOMEM && (code != syscall.EINVAL || align <= fundamentalAlign && r.size > 0) {
		m.report(mallocdef.RuleReturnCode.Broke("posix_memalign refused %d bytes aligned to %d with %s, and not ENOMEM", r.size, align, codeName(code)))
	}
	return m.judgeBlock(r, at, false)
}

// posixMemalign returns the block, which is NULL unless the code is 0.
func (m *mallocMachine) posixMemalign(align, size uintptr) (uintptr, syscall.Errno) {
	const untouched = ^uintptr(0xdead)
	at := untouched
	code := m.lib.PosixMemalign(&at, align, size)
	switch {
	case code == 0 && at == untouched:
		m.report(mallocdef.RuleReturnCode.Broke("posix_memalign returned 0 for %d bytes, and left the pointer unset", size))
	case code == 0 && at == 0 && size > 0:
		m.report(mallocdef.RuleReturnCode.Broke("posix_memalign returned 0 for %d bytes, and a NULL pointer", size))
	case code == 0:
		return at, 0
	case at != untouched && at != 0:
		m.report(mallocdef.RuleReturnCode.Broke("posix_memalign failed with %s, and yet set the pointer to %#x", codeName(code), at))
	}
	return 0, code
}

func codeName(code syscall.Errno) string {
	switch code {
	case syscall.EINVAL:
		return "EINVAL"
	case syscall.ENOMEM:
		return "ENOMEM"
	}
	return fmt.Sprint(int32(code))
}

func isPosixAlignment(align uint64) bool { return align >= pointerSize && align&(align-1) == 0 }

// requestBadAlignment makes a request that POSIX says shall fail. Libraries differ on an alignment or a
// size of 0, so those are not asked.
func (m *mallocMachine) requestBadAlignment(size, align uint64) (machine.Outcome, *machine.Violation) {
	if size == 0 || size > m.p.MaxSize || align == 0 || m.env.Ignores(mallocdef.RuleReturnCode) {
		return machine.Skipped, nil
	}
	if _, code := m.posixMemalign(uintptr(align), uintptr(size)); code != syscall.EINVAL {
		return machine.Done, mallocdef.RuleReturnCode.Broke("posix_memalign returned %s and not EINVAL for an alignment of %d, which is no power of two times %d", codeName(code), align, pointerSize)
	}
	if m.env.Picture != nil {
		m.env.Picture.Note("EINVAL")
	}
	return machine.Refused, nil
}

// judgeBlock judges what a call has returned, and makes it a slice whose capacity is its usable size.
// natural is set if the call named no alignment.
func (m *mallocMachine) judgeBlock(r request, at uintptr, natural bool) ([]byte, error) {
	switch {
	case at == 0 && r.size == 0:
		return nil, nil
	case at == 0:
		return nil, cmem.ErrNull
	case r.size > 0 && (at < cmem.LowestPointer || at+r.size < at || r.size != r.shown && !m.process.IsMapped(at, r.size)):
		panic(blockdef.RuleBounds.Broke("%s granted %d bytes at %#x, and the process has no such memory", r.function, r.size, at))
	}
	if natural && m.p.Align == 0 {
		if v := JudgeAlignment(r.function, at, r.size); v != nil {
			m.report(v)
		}
	}
	usable := m.usable(r, at)
	if r.size != r.shown {
		cmem.Bytes(at+r.size-1, 1, 1)[0] = 0 // it faults if the block is mapped, but not for writing
		usable = r.shown
	}
	return cmem.Bytes(at, r.shown, usable), nil
}

// JudgeAlignment requires a block to suit any ordinary type that fits in it, as C23 does.
func JudgeAlignment(function string, at, size uintptr) *machine.Violation {
	want := min(uintptr(1)<<max(bits.Len(uint(size))-1, 0), fundamentalAlign)
	if at%want == 0 {
		return nil
	}
	v := blockdef.RuleAlignment.Broke("%s returned %d bytes at %#x, which is %d past a multiple of %d", function, size, at, at%want, want)
	v.Advice = "C requires a block to be aligned for any type that fits in it. --align N makes another promise."
	return v
}

// usable returns how much of a block the library says may be used.
func (m *mallocMachine) usable(r request, at uintptr) uintptr {
	if m.lib.UsableSize == nil {
		return r.size
	}
	const mostSpare = 1 << 16 // more is not worth writing to
	usable := m.lib.UsableSize(at)
	switch {
	case usable < r.size:
		m.report(blockdef.RuleShort.Broke("malloc_usable_size says %d of a block that %s granted for %d bytes", usable, r.function, r.size))
		return r.size
	case usable-r.size > mostSpare && !m.process.IsMapped(at, usable):
		panic(blockdef.RuleBounds.Broke("malloc_usable_size says %d of a block of %d bytes, and the process has no such memory", usable, r.size))
	}
	return min(usable, r.size+mostSpare)
}
