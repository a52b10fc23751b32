package shrink

// A Pass is one way to edit a script.
type Pass struct {
	Name      string
	run       func(*Shrinker)
	givenOnly bool // it never edits the teardown
}

// The passes. Each one's function says what it tries, with an example.
var (
	FoldStretches   = Pass{Name: "fold stretches", run: (*Shrinker).foldStretches}
	FoldCommonSteps = Pass{Name: "fold common steps", run: (*Shrinker).foldCommonSteps}
	DropAroundLoops = Pass{Name: "drop around loops", run: (*Shrinker).dropAroundLoops}
	UnrollLoops     = Pass{Name: "unroll loops", run: (*Shrinker).unrollLoops}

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
	DropWithSizes    = Pass{Name: "drop with sizes", run: (*Shrinker).dropWithSizes}
	DropWithHoles    = Pass{Name: "drop with holes", run: (*Shrinker).dropWithHoles}
	DropWithRounds   = Pass{Name: "drop with rounds", run: (*Shrinker).dropWithRounds}
	DropUnused       = Pass{Name: "drop unused", run: (*Shrinker).dropUnused}
	FillAtOnce       = Pass{Name: "fill at once", run: (*Shrinker).fillAtOnce}
	MergeMany        = Pass{Name: "merge many", run: (*Shrinker).mergeMany}
	ScaleCapacity    = Pass{Name: "scale capacity", run: (*Shrinker).scaleCapacity}
	ShiftCapacity    = Pass{Name: "shift capacity", run: (*Shrinker).shiftCapacity}
	ShiftSizes       = Pass{Name: "shift sizes", run: (*Shrinker).shiftSizes}
)

// stages are the passes of Minimise, the cheap ones first.
var stages = [][]Pass{
	{FoldStretches, FoldCommonSteps, DropAroundLoops},
	{DropPeriodic, DropStretches, DropUnused, FillAtOnce, MergeMany, DropOps, DropNames, LeaveGroups, ScaleCapacity, ShiftCapacity, LowerTogether},
	{LowerOffsets, NarrowRanges, LowerColumns, LowerEach, ShiftSizes, SimplifyOps, UnrollLoops},
	{MergePairs, DropWithCapacity, DropWithRounds},
	{DropWithSizes, DropWithHoles},
}

// LongScript is the length past which steps are edited only in groups.
const LongScript = 200
