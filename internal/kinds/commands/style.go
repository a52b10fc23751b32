package commands

import (
	"math"
	"slices"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/collector"
	"github.com/allocheck/allocheck/internal/kinds/commands/commanddef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A style is what one run guesses about commands that it knows nothing of. The engines make their long
// runs from the steps that fill, so runs differ in which commands they take for those. None is taken to
// drain: that would have to end by itself.
type style struct {
	emphasis emphasis
	chosen   [2]int // commands, which may be the same one
	keys     uint64 // how many are in use
	salt     uint64

	// For the arguments after the first, which the engines leave to the machine.
	aims   [8]machine.Aim
	scale  int // the bits in a number, at most
	nudges int // one number in this many is nudged; 0 for never
}

type emphasis uint8

const (
	allAlike   emphasis = iota
	oneCommon           // most steps are the first chosen command
	chosenFill          // only the chosen commands fill
	numEmphases
)

// laterAims has each aim as often as it is worth drawing.
var laterAims = [...]machine.Aim{
	machine.AimPlain, machine.AimPlain, machine.AimPlain, machine.AimPlain, machine.AimPower, machine.AimClass, machine.AimShare,
	machine.AimShare, machine.AimTop, machine.AimGap, machine.AimWidest, machine.AimRest, machine.AimRecent, machine.AimOwn,
}

// styleOf returns the style of a variant. That of 0, which a fuzzer starts from, has some of everything.
func styleOf(variant uint64, commands int) style {
	if variant == 0 {
		return style{keys: 4, scale: 64, nudges: 4, aims: [...]machine.Aim{
			machine.AimPlain, machine.AimPlain, machine.AimPower, machine.AimShare, machine.AimTop, machine.AimWidest, machine.AimRest, machine.AimRecent,
		}}
	}
	r := rng.New(variant, 0)
	s := style{
		emphasis: emphasis(r.Intn(int(numEmphases))), chosen: [...]int{r.Intn(commands), r.Intn(commands)},
		keys: [...]uint64{1, 2, 2, 3, 4, 4, NumKeys, NumKeys}[r.Intn(8)], salt: r.Uint64(),
		scale: [...]int{64, 1 + r.Intn(13)}[r.Intn(2)], nudges: [...]int{0, 8, 2, 2}[r.Intn(4)],
	}
	distinct := 1 + r.Intn(len(s.aims))
	for i := range s.aims {
		if s.aims[i] = s.aims[i%distinct]; i < distinct {
			s.aims[i] = laterAims[r.Intn(len(laterAims))]
		}
	}
	return s
}

const usualWeight = 100

// verb returns the flow and the weight of command i.
func (s *style) verb(i int) (machine.Flow, int) {
	switch {
	case s.emphasis == oneCommon && i == s.chosen[0]:
		return machine.Fills, 8 * usualWeight
	case s.emphasis == oneCommon:
		return machine.Fills, usualWeight / 4
	case s.emphasis == chosenFill && !slices.Contains(s.chosen[:], i):
		return machine.Keeps, usualWeight
	}
	return machine.Fills, usualWeight
}

func (m *commandMachine) Verbs() []machine.Verb {
	// The engines' numbers are only random bits to Aim, but for the first of a step.
	anyBits := machine.Limits{math.MaxUint16, math.MaxUint64, math.MaxUint64}
	verbs := make([]machine.Verb, 0, len(m.user.Commands)+2)
	for i, c := range m.user.Commands {
		v := machine.Verb{Op: commanddef.CommandOf(len(c.Args)), Label: c.Name, Max: anyBits}
		v.Flow, v.Weight = m.style.verb(i)
		if len(c.Args) > 0 && !c.Args[0].few() {
			v.Max[0] = c.Args[0].hi
		}
		for j := range v.Op.NumArgs() {
			v.Small[j] = c.Args[j].small()
		}
		if verbs = append(verbs, v); len(c.Args) > script.MaxArgs {
			v.Op, v.Max, v.Small = commanddef.SetArg, anyBits, smallSetArgs(c.Args)
			verbs = append(verbs, v)
		}
	}
	if m.user.Validate != nil {
		verbs = append(verbs, machine.Verb{Op: commondef.Validate, Weight: usualWeight})
	}
	return collector.AppendVerb(verbs, m.env)
}

// small returns the values that an exhaustive check tries, on a capacity of 1.
func (a Arg) small() []uint64 {
	switch {
	case a.kind == key:
		return []uint64{0, 1}
	case a.lo == a.hi:
		return []uint64{a.lo}
	}
	return slices.Compact([]uint64{a.lo, a.lo + 1, a.hi})
}

// smallSetArgs pairs every later argument with the values of all. A step with another's value is skipped.
func smallSetArgs(args []Arg) (small machine.Samples) {
	for i := script.MaxArgs; i < len(args); i++ {
		small[0], small[1] = append(small[0], uint64(i)), append(small[1], args[i].small()[1:]...)
	}
	slices.Sort(small[1])
	small[1] = slices.Compact(small[1])
	return small
}
