package shrink

// A Pass is one way to edit a script.
type Pass struct {
	Name      string
	run       func(*Shrinker)
	givenOnly bool // it never edits the teardown
}

// The passes. Each one's function says what it tries, with an example.
var (
	KeepLast         = Pass{Name: "keep last", run: (*Shrinker).keepLast, givenOnly: true}
	DropPeriodic     = Pass{Name: "drop periodic", run: (*Shrinker).dropPeriodic}
	DropStretches    = Pass{Name: "drop stretches", run: (*Shrinker).dropStretches}
	DropOps          = Pass{Name: "drop ops", run: (*Shrinker).dropOps}
	DropNames        = Pass{Name: "drop names", run: (*Shrinker).dropNames}
	LowerTogether    = Pass{Name: "lower together", run: (*Shrinker).lowerTogether}
	LowerEach        = Pass{Name: "lower each", run: (*Shrinker).lowerEach}
	LowerOffsets     = Pass{Name: "lower offsets", run: (*Shrinker).lowerOffsets}
	NarrowRanges     = Pass{Name: "narrow ranges", run: (*Shrinker).narrowRanges}
	LowerColumns     = Pass{Name: "lower columns", run: (*Shrinker).lowerColumns}
	SimplifyOps      = Pass{Name: "simplify ops", run: (*Shrinker).simplifyOps}
	MergePairs       = Pass{Name: "merge pairs", run: (*Shrinker).mergePairs}
	LeaveGroups      = Pass{Name: "leave groups", run: (*Shrinker).leaveGroups}
	DropWithCapacity = Pass{Name: "drop with capacity", run: (*Shrinker).dropWithCapacity}
)

// stages are the passes of Minimise, the cheap ones first.
var stages = [][]Pass{
	{DropPeriodic, DropStretches, DropOps, DropNames, LeaveGroups, LowerTogether},
	{LowerOffsets, NarrowRanges, LowerColumns, LowerEach, SimplifyOps},
	{MergePairs, DropWithCapacity},
}

// LongScript is the length past which steps are edited only in groups.
const LongScript = 200
