package engine

// The rules of a zero-copy table, beside those of a device.
var (
	RulePatch    = newRule("patch")     // an argument block holds the wrong bytes
	RuleUpload   = newRule("upload")    // a block that did not change was uploaded
	RuleOutput   = newRule("output")    // a run leaves other bytes in the buffers than the model's
	RuleBadInput = newRule("bad-input") // a bad call was accepted, had an effect, or named no tensor
)
