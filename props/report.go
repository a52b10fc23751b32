package props

import (
	"fmt"

	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/search"
)

// A Report is the result of a check.
type Report struct {
	Ops     int64    // steps made, not counting those of shrinking
	Failure *Failure // nil if none was found
	Seed    uint64
	Runs    int64 // instances opened

	Steps       map[string]int64 // by kind, as scripts spell them
	Reached     map[string]int64 // such as "most live blocks" and "times full"
	Unexercised []string         // steps, actions and promises that no run put to the test
	Ignored     map[Rule]int64   // how often each rule given to Ignore was broken; nil if none was

	// Enumerated is, with Exhaustive, the length up to which every script was run. It falls short
	// of what was asked if the budget ran out.
	Enumerated int
	// Interrupted is set if the context ended the check early.
	Interrupted bool

	pass string
}

// String returns the account of the failure, or of what the pass reached.
func (r Report) String() string {
	if r.Failure != nil {
		return r.Failure.String()
	}
	return r.pass
}

// A Failure is a broken rule, and the script that breaks it.
type Failure struct {
	Rule    Rule
	Message string
	Steps   int    // in the shrunk script; every call that the failure needs is a step, but for those that a loop repeats
	Script  string // for Replay
	Stack   string // of a panic, crash or hang

	// After shrinking, the script broke the rule in Replayed of Replays tries.
	Replays, Replayed int

	// Code is the script as plain Go statements, to paste into a bug report. They call a function named
	// open, which is the one that the description has, and panic for as long as the bug is there. For a
	// race they are a stress loop, which may miss it.
	Code string

	account string
}

// String returns the account of the failure: the rule, the script with what happened at each step,
// and the promise that turns the rule on.
func (f *Failure) String() string {
	if f == nil {
		return "no failure"
	}
	if f.account == "" {
		return fmt.Sprintf("%s: %s\n\n%s", f.Rule, f.Message, f.Script)
	}
	return f.account
}

func newReport(r *search.Report, origin ...string) Report {
	out := Report{
		Ops: r.Tally.Ops, Seed: r.Seed, Runs: r.Tally.Runs,
		Steps: run.ByName(r.Reach.Steps), Reached: run.ByName(r.Reach.Counters), Unexercised: r.Reach.Unexercised,
		Enumerated: r.Enumerated, Interrupted: r.Interrupted, pass: report.Pass(r, origin...),
	}
	if len(r.Reach.Ignored) > 0 {
		out.Ignored = map[Rule]int64{}
	}
	for _, c := range r.Reach.Ignored {
		out.Ignored[Rule(c.Name)] = c.N
	}
	if f := r.Failure; f != nil {
		out.Failure = &Failure{
			Rule: Rule(f.Rule), Message: f.Message, Steps: len(f.Script.Steps), Script: f.Script.String(), Stack: f.Stack,
			Replays: f.Replays, Replayed: f.Replayed, Code: f.Code, account: report.Failure(f, origin...),
		}
		for _, caveat := range report.Caveats(f) {
			out.Failure.Message += "\n" + caveat
		}
	}
	return out
}
