package props

import _ "github.com/allocheck/allocheck/internal/kinds" // scripts and Ignore may name the steps and rules of any built-in kind

// A Rule is something that a target can get wrong.
type Rule string

// The rules of every target.
const (
	RulePanic    Rule = "panic"    // a call panicked
	RuleCrash    Rule = "crash"    // a memory fault, or under Isolate the death of the process
	RuleHang     Rule = "hang"     // a call did not return within StepTimeout
	RuleValidate Rule = "validate" // Validate returned an error
	RuleAction   Rule = "action"   // an Action returned an error
	RuleClose    Rule = "close"    // Close returned an error
)

// The rules of allocators.
const (
	RuleOverlap   Rule = "overlap"   // two live blocks share a byte
	RuleContent   Rule = "content"   // a live block's bytes changed, or Realloc lost them
	RuleAlignment Rule = "alignment" // a block is not aligned as asked or promised
	RuleShort     Rule = "short"     // a block is shorter than asked
	RuleBounds    Rule = "bounds"    // a block lies outside the region, or past the capacity
	RuleMoved     Rule = "moved"     // a live block's offset changed unbidden, or AllocAt gave another
	RuleRefusal   Rule = "refusal"   // a request was refused without Bounded, or with another error than Full
	RuleFree      Rule = "free"      // Free rejected a live block
	RuleFit       Rule = "fit"       // the wrong hole, or a refusal while one fits
	RuleRecovers  Rule = "recovers"  // emptied, it refuses what it granted when new
	RuleZeroed    Rule = "zeroed"    // a new block is not zero
	RuleBadFree   Rule = "bad-free"  // a second Free returned no error
	RuleLeak      Rule = "leak"      // Footprint grows on and on under a cycle that frees all that it allocates, or Close leaves a goroutine
)
