package engine

// RuleReturnCode is broken by a posix_memalign that says one thing and does another.
var RuleReturnCode = newRule("return-code")
