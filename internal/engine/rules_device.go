package engine

// The rules of targets that use a device. They are what the mock device reports.
var (
	RuleRace          = newRule("race")
	RuleUseAfterFree  = newRule("use-after-free")
	RuleOutOfBounds   = newRule("out-of-bounds")
	RuleDoubleDestroy = newRule("double-destroy")
	RuleLeak          = newRule("leak")
)
