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

// bumpArenaWith returns the arena with the method that D replaces.
func bumpArenaWith[D interface {
	~struct{ *bumpArena }
	bumpArenaMethods
}]() props.Target {
	return bumpArenaTarget(func(a *bumpArena) bumpArenaMethods { return D{a} })
}

func init() {
	register(Base{Name: "bump arena", Target: bumpArenaTarget(func(a *bumpArena) bumpArenaMethods { return a })},
		newDefect(bumpArenaWith[countOverflows](), "count-overflows", 1, "count * size overflows", blockdef.RuleBounds),
		newDefect(bumpArenaWith[refusalAdvances](), "refusal-advances", 1, "the offset advances on a refused request", arenadef.RuleConsumed),
		newDefect(bumpArenaWith[staleAfterReset](), "stale-after-reset", 3, "Reset moves the offset back, and leaves the bytes", blockdef.RuleZeroed),
		newDefect(bumpArenaWith[pointerHidden](), "pointer-hidden", 2, "values with pointers lie in a []byte, where the collector does not look", arenadef.RuleCollected),
		newDefect(bumpArenaWith[panicEndsReleases](), "panic-ends-releases", 3, "after a release that panics, the older ones never run", arenadef.RuleRelease),
		newDefect(bumpArenaWith[laterMarksKept](), "later-marks-kept", 5, "a rewind keeps a later mark if only releases lie between the two", blockdef.RuleBadFree, machine.RulePanic),
	)
}

type countOverflows struct{ *bumpArena }

func (countOverflows) sizeOf(count, unit int) (int, error) {
	if count < 0 {
		return 0, allocators.ErrSize
	}
	return count * unit, nil
}

type refusalAdvances struct{ *bumpArena }

func (a refusalAdvances) advance(padding, size int) bool {
	room := a.room()
	a.offset += padding + roundUp(size, 8)
	return size <= room-padding
}

type staleAfterReset struct{ *bumpArena }

func (a staleAfterReset) freeAll() { a.arenaPosition = arenaPosition{} }

type pointerHidden struct{ *bumpArena }

func (pointerHidden) newCells(count int) []arenas.Cell {
	return castBytes[arenas.Cell](make([]byte, count*int(unsafe.Sizeof(arenas.Cell{}))))
}

type panicEndsReleases struct{ *bumpArena }

func (a panicEndsReleases) runReleases(keep int) {
	due := a.releases[keep:]
	a.releases = a.releases[:keep]
	for _, release := range slices.Backward(due) {
		release()
	}
}

type laterMarksKept struct{ *bumpArena }

func (a laterMarksKept) forgetMarks(after arenaPosition) {
	a.marks = slices.DeleteFunc(a.marks, func(m *arenaPosition) bool { return m.blocks > after.blocks })
}
