package defect

import (
	"slices"

	"github.com/allocheck/allocheck/internal/kinds/arenas/arenadef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/props"
)

// vectorsWith returns the arena of lists with the method that D replaces.
func vectorsWith[D interface {
	~struct{ *vectors }
	vectorsMethods
}]() props.Target {
	return vectorsTarget(func(a *vectors) vectorsMethods { return D{a} })
}

func init() {
	register(Base{Name: "arena slices", Target: vectorsTarget(func(a *vectors) vectorsMethods { return a })},
		newDefect(vectorsWith[selfInsert](), "self-insert", 2, "a part of a slice is read for insertion after the tail has been shifted over it", commondef.RuleModel),
		newDefect(vectorsWith[deleterSkipped](), "deleter-skipped", 2, "setting an owned copy again forgets the deleter that it had", arenadef.RuleRelease),
	)
}

type selfInsert struct{ *vectors }

func (selfInsert) splice(items []int64, i, j int, values []int64) []int64 {
	return shiftAndFill(items, i, j, values)
}

type deleterSkipped struct{ *vectors }

func (deleterSkipped) set(o *ownedCopy, values []int64, deleter func([]int64)) {
	o.values, o.deleter = slices.Clone(values), deleter
}
