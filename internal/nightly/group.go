package nightly

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// A name says little of what a function checks: three functions may share a target, and two packages a
// name. So failures are told apart by what they show.

// A group is the failures that show one bug.
type group struct {
	pkg      string
	failures []failure // the shortest first
	finders  []string
}

// sameBug compares two failures of one package. Under one target their numbers may differ, since no two searches
// need shrink alike. Under two, nothing may.
func sameBug(a, b failure) bool {
	switch {
	case a.Rule != b.Rule:
		return false
	case a.Target == b.Target:
		return withoutValues(a.Cause) == withoutValues(b.Cause)
	}
	return a.Cause != "" && a.Cause == b.Cause && (!a.isScript() && !b.isScript() || slices.Equal(stepsOf(a.Text), stepsOf(b.Text)))
}

func (r *report) groups() []*group {
	var all []*group
	for _, result := range r.Results {
		for _, f := range result.Failures {
			joined := &group{result.Package, []failure{f}, []string{cmp.Or(f.Test, result.Function) + " (" + result.Engine + ")"}}
			all = slices.DeleteFunc(all, func(g *group) bool {
				same := g.pkg == joined.pkg && slices.ContainsFunc(g.failures, func(other failure) bool { return sameBug(f, other) })
				if same {
					joined.failures, joined.finders = append(g.failures, joined.failures...), append(g.finders, joined.finders...)
				}
				return same
			})
			all = append(all, joined)
		}
	}
	for _, g := range all {
		slices.SortStableFunc(g.failures, func(a, b failure) int {
			// Of Heap, HeapWithRapid and All/heap, the shortest name is likely to be the target's own.
			return cmp.Or(strings.Count(a.Text, "\n")-strings.Count(b.Text, "\n"), len(a.Target)-len(b.Target), cmp.Compare(a.Target, b.Target))
		})
	}
	slices.SortStableFunc(all, func(a, b *group) int {
		return cmp.Or(cmp.Compare(a.failures[0].Target, b.failures[0].Target), cmp.Compare(a.failures[0].Rule, b.failures[0].Rule), cmp.Compare(a.pkg, b.pkg))
	})
	return all
}

func distinct(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }

func (f *failure) isScript() bool { return strings.HasPrefix(f.Text, "allocheck ") }

// stepsOf returns the lines of a script without their comments.
func stepsOf(text string) []string {
	var steps []string
	for line := range strings.Lines(text) {
		if step, _, _ := strings.Cut(line, "#"); strings.TrimSpace(step) != "" {
			steps = append(steps, strings.Join(strings.Fields(step), " "))
		}
	}
	return steps
}

var (
	address = regexp.MustCompile(`0x[0-9a-f]+`)
	// A line of source, which is kept, or else a number or the name of a block.
	placeOrValue = regexp.MustCompile(`\.go:\d+|\d[\d,]*|\b[a-z]\d*\b`)
	verb         = regexp.MustCompile(`^(?:\d: )?(?:\S+ = )?(\S+)`)
	deathLine    = regexp.MustCompile(`(?m)(?:panic|fatal error): (.*?)(?: \[recovered.*)?$`)
	loggedLine   = regexp.MustCompile(`(?m)^\s+(\S+\.go:\d+: .*)`)
	stackFrame   = regexp.MustCompile(`(?m)^\s*(\S+)\(.*\)\n\s+.*?([^/\s]+\.go:\d+)`)
	runtimeFrame = regexp.MustCompile(`^(panic$|(runtime|testing|reflect|internal)[./])`)
)

func withoutValues(cause string) string {
	return placeOrValue.ReplaceAllStringFunc(cause, func(match string) string {
		if strings.HasPrefix(match, ".go:") {
			return match
		}
		return "_"
	})
}

// causeOfScript returns the verb of a script's last step, the message that was saved with it, and the
// line of source if its account has a stack. A script without a message has its file's name instead.
func causeOfScript(f *failure, name, output string) string {
	_, message, saved := strings.Cut(f.Text, "\n# "+f.Rule+": ")
	steps := stepsOf(f.Text)
	if !saved || len(steps) == 0 {
		return name
	}
	message, _, _ = strings.Cut(message, "\n")
	account, _, _ := strings.Cut(output, name) // what follows is the engine's own stack
	cause := verb.FindStringSubmatch(steps[len(steps)-1])[1] + ": " + address.ReplaceAllString(message, "0x")
	if f.Rule == "panic" || f.Rule == "crash" {
		cause += " " + innermostPlace(account)
	}
	return oneLine(cause)
}

// causeOfLog returns the message of a panic with its line of source, or else the last line that a test
// logged. It is "" if there is neither.
func causeOfLog(log string) string {
	cause := ""
	if at := deathLine.FindStringSubmatchIndex(log); at != nil && !hung.MatchString(log) {
		cause = log[at[2]:at[3]] + " " + innermostPlace(log[at[1]:])
	} else if lines := loggedLine.FindAllStringSubmatch(log, -1); lines != nil && at == nil {
		cause = lines[len(lines)-1][1]
	}
	return oneLine(address.ReplaceAllString(cause, "0x"))
}

// innermostPlace returns the file and line of a stack's first frame outside the runtime.
func innermostPlace(stack string) string {
	for _, match := range stackFrame.FindAllStringSubmatch(stack, -1) {
		if !runtimeFrame.MatchString(match[1]) {
			return match[2]
		}
	}
	return ""
}
