package commands

import (
	"math"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/kinds/commands/commanddef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A history is the last few numbers of one sort that commands ran with.
type history struct {
	values [8]uint64
	count  uint64
}

func (h *history) add(n uint64) {
	h.values[h.count%uint64(len(h.values))] = n
	h.count++
}

// back returns the number before the last n, going round those that there are, or 0 if there is none.
func (h *history) back(n uint64) uint64 {
	if h.count == 0 {
		return 0
	}
	size := uint64(len(h.values))
	return h.values[(h.count-1-n%min(h.count, size))%size]
}

// sum adds up the last n numbers.
func (h *history) sum(n uint64) (sum uint64) {
	for i := range min(n, h.count) {
		sum = sat.Add(sum, h.back(i))
	}
	return sum
}

// few reports whether the argument has so few values that all are drawn alike.
func (a Arg) few() bool { return a.hi-a.lo < NumKeys }

// fold brings any number into the argument's range, and leaves one that is there already.
func (a Arg) fold(n uint64) uint64 {
	if a.allows(n) {
		return n
	}
	return script.Range{Min: a.lo, Max: a.hi}.Wrap(n)
}

func (m *commandMachine) Pick(script.Op, machine.Choice) script.Name { return 0 }

func (m *commandMachine) Aim(s *script.Step, i int, c machine.Choice) uint64 {
	args := m.argsOf(s)
	switch {
	case args == nil:
		return c.N
	case s.Op == commanddef.SetArg && i == 0:
		return script.MaxArgs + m.scramble(c, 0)%uint64(len(args)-script.MaxArgs)
	case s.Op == commanddef.SetArg:
		a := args[min(s.Args[0], uint64(len(args)-1))]
		return m.aim(a, m.laterChoice(a, s, i, c), nil)
	case i == 0:
		return m.aim(args[0], c, nil)
	}
	return m.aim(args[i], m.laterChoice(args[i], s, i, c), s.Args[:i])
}

// argsOf returns the arguments of the command that a step is for, or nil if the machine lacks that step.
func (m *commandMachine) argsOf(s *script.Step) []Arg {
	if c := m.commandOf(s); c != nil {
		return c.Args
	}
	return nil
}

// scramble returns random bits that are the same whenever a run repeats a move.
func (m *commandMachine) scramble(c machine.Choice, more uint64) uint64 {
	return rng.Hash(rng.Hash(c.N^m.style.salt) + more<<12 + uint64(c.Aim)<<4 + uint64(c.Nudge))
}

// laterChoice draws for an argument after the first as the engines do for the first. They give these
// only a plain number, which here serves as the seed.
func (m *commandMachine) laterChoice(a Arg, s *script.Step, i int, seed machine.Choice) machine.Choice {
	r := rng.New(m.scramble(seed, uint64(i)), s.Args[i-1])
	c := machine.Choice{Aim: m.style.aims[r.Intn(len(m.style.aims))], N: r.Uint64() >> 32}
	if m.style.nudges > 0 && r.OneIn(m.style.nudges) {
		c.Nudge = uint8(1 + r.Intn(2))
	}
	if most := min(a.hi, uint64(math.MaxUint64)>>(64-m.style.scale)); c.Aim <= machine.AimClass && !a.few() {
		c.N = [...]uint64{r.Spread(0, most), r.Below(most)}[r.Intn(2)]
	}
	return c
}

// aim chooses a value of a. before has the step's earlier arguments.
func (m *commandMachine) aim(a Arg, c machine.Choice, before []uint64) uint64 {
	switch {
	case a.kind == key:
		return m.aimKey(c)
	case a.few():
		return a.lo + m.scramble(c, 0)%(a.hi-a.lo+1)
	}
	n := a.fold(m.aimNumber(a, c, before))
	switch {
	case c.Nudge%4 == 1 && n < a.hi:
		n++
	case c.Nudge%4 == 2 && n > a.lo:
		n--
	}
	return n
}

func (m *commandMachine) aimKey(c machine.Choice) uint64 {
	switch c.Aim {
	case machine.AimRecent:
		return m.keys.back(c.N)
	case machine.AimOwn:
		return m.keys.back(0)
	case machine.AimRest, machine.AimHalfRefused: // each in turn, so that a repeated move uses them all
		return (m.keys.back(0) + 1) % NumKeys
	}
	return m.scramble(c, 0) % m.style.keys
}

// aimNumber may leave the argument's range. The capacity is the only limit of the target that is known,
// so the aims for holes and for what is left go by that.
func (m *commandMachine) aimNumber(a Arg, c machine.Choice, before []uint64) uint64 {
	way, n := c.N%4, c.N/4
	switch c.Aim {
	case machine.AimTop:
		if a.kind == between && way%2 == 1 {
			return a.lo
		}
		return a.hi
	case machine.AimShare:
		if a.kind == between && way < 2 {
			return [...]uint64{a.lo, a.hi}[way]
		}
		return [...]uint64{m.capacity, m.capacity, m.capacity, a.hi}[way] / (1 + n%8)
	case machine.AimWidest:
		return min(m.capacity, a.hi)
	case machine.AimRest:
		return sat.Sub([...]uint64{m.capacity, m.capacity, m.capacity, a.hi}[way], m.numbers.sum(1+n%4))
	case machine.AimGap:
		x, y := m.numbers.back(0), m.numbers.back(n)
		return [...]uint64{x + y, max(x, y) - min(x, y), sat.Sub(m.capacity, y), a.lo}[way]
	case machine.AimRecent:
		return m.numbers.back(c.N)
	case machine.AimOwn:
		if len(before) > 0 && way > 0 {
			return before[n%uint64(len(before))]
		}
		return m.numbers.back(0)
	case machine.AimHalfRefused:
		return max(m.numbers.back(0)/2, 1)
	}
	return c.Shaped(a.hi)
}
