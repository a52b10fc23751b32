package nightly

import (
	"regexp"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/fuzzers"
)

const frame = fuzzers.Frame

// A verdict is how a test ended, or else its last event: RUN, CONT or PAUSE.
type verdict string

const (
	verdictPass   verdict = "PASS"
	verdictFail   verdict = "FAIL"
	verdictSkip   verdict = "SKIP"
	verdictPaused verdict = "PAUSE"
	verdictDied   verdict = "DIED" // the process ended in it
)

// A testLog is what one test or subtest printed, and how it ended.
type testLog struct {
	name    string
	verdict verdict
	output  string
	resumed int // where in the whole log it last began to run
}

var testEvent = regexp.MustCompile(`^(?:=== (RUN|CONT|PAUSE|NAME)|--- (PASS|FAIL|SKIP):) *(\S*)`)

// splitLog divides the output of a test binary among its tests, in the order in which they began.
func splitLog(log string) []*testLog {
	var all []*testLog
	byName := map[string]*testLog{}
	current, finished, offset := new(testLog), false, 0
	for i, part := range strings.Split(log, frame) {
		line, rest, _ := strings.Cut(part, "\n")
		offset += len(part) + len(frame)
		match := testEvent.FindStringSubmatch(line)
		if i == 0 || match == nil {
			finished = finished || i > 0 && (line == "PASS" || line == "FAIL")
			if !finished {
				current.output += part
			}
			continue
		}
		event, name := verdict(match[1]+match[2]), match[3]
		// A package and its external tests may each have a test of one name.
		if current = byName[name]; current == nil || event == "RUN" {
			if current = (&testLog{name: name}); name != "" {
				all, byName[name] = append(all, current), current
			}
		}
		if event != "NAME" {
			current.verdict = event
		}
		if event == "RUN" || event == "CONT" {
			current.resumed = offset - len(frame) - len(rest)
		}
		current.output += rest
	}
	if !finished {
		blameLast(all, log)
	}
	return all
}

// blameLast gives the end of the log to the test that was running when the process died. A panic is
// printed only after the verdicts of the test and its parents.
func blameLast(tests []*testLog, log string) {
	running := slices.DeleteFunc(slices.Clone(tests), func(t *testLog) bool {
		return t.verdict == verdictPass || t.verdict == verdictSkip || t.verdict == verdictPaused
	})
	if len(running) > 0 {
		last := slices.MaxFunc(running, func(a, b *testLog) int { return a.resumed - b.resumed })
		last.verdict, last.output = verdictDied, withoutFrames(log[last.resumed:])
	}
}

func withoutFrames(log string) string { return strings.ReplaceAll(log, frame, "") }

func (t *testLog) failed() bool { return t.verdict == verdictFail || t.verdict == verdictDied }

// failedByItself tells a test that failed from one that failed only because a subtest did.
func (t *testLog) failedByItself(all []*testLog) bool {
	return t.verdict == verdictDied || t.failed() &&
		!slices.ContainsFunc(all, func(sub *testLog) bool { return sub.failed() && strings.HasPrefix(sub.name, t.name+"/") })
}

// passAccount matches the first line of a Check that passed. What that did not test stands at its end.
var passAccount = regexp.MustCompile(`(?m)no failure in \S+ steps? over \S+ runs?(?: \(.*?\))?[;,.:]? *(.*)$`)

// gaps says which tests were skipped, and what the Checks that passed did not test.
func gaps(tests []*testLog) string {
	var lines []string
	for _, t := range tests {
		if t.verdict == verdictSkip {
			lines = append(lines, strings.TrimSpace(t.name+" was skipped. "+strings.TrimSpace(t.output)))
		}
		for _, match := range passAccount.FindAllStringSubmatch(t.output, -1) {
			if match[1] != "" {
				lines = append(lines, t.name+": "+match[1])
			}
		}
	}
	return strings.Join(slices.Compact(lines), "\n")
}
