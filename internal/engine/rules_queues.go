package engine

// The rules of queues.
var (
	RuleOrder        = newRule("order")
	RuleLost         = newRule("lost")
	RulePhantom      = newRule("phantom")
	RuleFull         = newRule("full")
	RuleOverfull     = newRule("overfull")
	RuleLen          = newRule("len")
	RuleError        = newRule("error")
	RuleWakeup       = newRule("wakeup")
	RuleCancel       = newRule("cancel")
	RuleClosed       = newRule("closed")
	RuleLinearizable = newRule("linearizable")
)

// The rules of the device queue.
var (
	RuleHostBuffer = newRule("host-buffer")
	RuleBatch      = newRule("batch")
)
