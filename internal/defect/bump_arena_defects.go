package defect

import (
	"slices"
	"unsafe"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/internal/kinds/arenas"
	"github.com/allocheck/allocheck/internal/kinds/arenas/arenadef"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/props"
)

// bumperWith returns the arena with the method that D replaces.
func bumperWith[D interface {
	~struct{ *bumper }
	bumperMethods
}]() props.Target {
	return bumperTarget(func(a *bumper) bumperMethods { return D{a} })
}

// soleRule returns a defect that one rule catches.
func soleRule(target props.Target, name string, shortest int, about string, rule machine.Rule) Defect {
	return Defect{Name: name, About: about, Target: target, Rules: []props.Rule{props.Rule(rule)}, Shortest: shortest}
}

func init() {
	register(Base{Name: "bump arena", Target: bumperTarget(func(a *bumper) bumperMethods { return a })},
		soleRule(bumperWith[countOverflows](), "count-overflows", 1, "count * size overflows", blockdef.RuleBounds),
		soleRule(bumperWith[refusalAdvances](), "refusal-advances", 1, "the offset advances on a refused request", arenadef.RuleConsumed),
		soleRule(bumperWith[staleAfterReset](), "stale-after-reset", 3, "Reset moves the offset back, and leaves the bytes", blockdef.RuleZeroed),
		soleRule(bumperWith[pointerHidden](), "pointer-hidden", 2, "values with pointers lie in a []byte, where the collector does not look", arenadef.RuleCollected),
		soleRule(bumperWith[panicEndsReleases](), "panic-ends-releases", 3, "after a release that panics, the older ones never run", arenadef.RuleRelease),
		Defect{
			Name: "later-marks-kept", About: "a rewind keeps a later mark if only releases lie between the two",
			Target: bumperWith[laterMarksKept](), Rules: []props.Rule{props.RuleBadFree, props.RulePanic}, Shortest: 5,
		},
	)
}

type countOverflows struct{ *bumper }

func (countOverflows) sizeOf(count, unit int) (int, error) {
	if count < 0 {
		return 0, allocators.ErrSize
	}
	return count * unit, nil
}

type refusalAdvances struct{ *bumper }

func (a refusalAdvances) advance(padding, size int) bool {
	room := a.room()
	a.offset += padding + roundUp(size, 8)
	return size <= room-padding
}

type staleAfterReset struct{ *bumper }

func (a staleAfterReset) empty() { a.bumperMoment = bumperMoment{} }

type pointerHidden struct{ *bumper }

func (pointerHidden) newCells(count int) []arenas.Cell {
	return castBytes[arenas.Cell](make([]byte, count*int(unsafe.Sizeof(arenas.Cell{}))))
}

type panicEndsReleases struct{ *bumper }

func (a panicEndsReleases) runReleases(keep int) {
	due := a.releases[keep:]
	a.releases = a.releases[:keep]
	for _, release := range slices.Backward(due) {
		release()
	}
}

type laterMarksKept struct{ *bumper }

func (a laterMarksKept) forgetMarks(after bumperMoment) {
	a.marks = slices.DeleteFunc(a.marks, func(m *bumperMoment) bool { return m.blocks > after.blocks })
}
