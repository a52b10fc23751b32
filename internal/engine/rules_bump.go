package engine

// The rules of a bump arena and its slices, beside those of heaps.
var (
	RuleConsumed  = newRule("consumed")  // a refused request took something
	RuleCollected = newRule("collected") // what a value in the arena points to was collected
	RuleRelease   = newRule("release")   // a release or a deleter did not run once, in its turn
)
