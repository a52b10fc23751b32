package engine

// The rules of the device pool, beside those that it shares with heaps and with other users of a device.
var (
	RuleOverLimit = newRule("over-limit")
	RuleUntrimmed = newRule("untrimmed")
	RuleStall     = newRule("stall")
)
