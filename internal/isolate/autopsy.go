package isolate

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
)

// tailSize is how much of a child's output is kept, at least.
const tailSize = 1 << 20

// A tail is the end of what a child has printed.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.text = append(t.text, p...); len(t.text) > 2*tailSize {
		t.text = t.text[:copy(t.text, t.text[len(t.text)-tailSize:])]
	}
	return len(p), nil
}

func (t *tail) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = t.text[:0]
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.ToValidUTF8(string(t.text), "?")
}

// autopsy turns a child that has died or wedged into a result.
func (p *process) autopsy(f fate, timeout time.Duration) run.Result {
	if f == wedged {
		askForStacks(p.cmd.Process)
	}
	p.reap()
	r, output := p.journal.result(), p.output.String()
	doing := run.CallInProgress(r.Script.Steps)
	switch limit := p.journal.overCap.Load(); {
	case limit > 0:
		r.Violation, r.OutOfMemory = machine.RuleCrash.Broke("out of memory: the process grew by more than %d MiB in %s", limit>>20, doing), true
		r.Violation.Stack = stackOf(output, run.CatchFrame)
	case f == wedged:
		r.Violation = machine.RuleHang.Broke("%s did not return within %v, and stopped the whole process", doing, timeout)
		r.Violation.Stack = stackOf(output, run.CatchFrame)
	default:
		d := readDeath(output, howItEnded(p.cmd.ProcessState))
		if place := symbolize(p.greeting.Code, d.pc); place != "" {
			d.stack = place // the Go frames only lead into C
		}
		r.Violation = machine.RuleCrash.Broke("%s, in %s", d.cause, doing)
		if r.Violation.Stack = d.stack; d.words != "" {
			r.Violation.Stack = strings.TrimSpace(d.stack + "\n\nits last output:\n" + d.words)
		}
		r.OutOfMemory = outOfMemory.MatchString(d.cause)
	}
	if r.OutOfMemory {
		r.Violation.Advice = "If the target needs this much, raise the cap, as with " + MemoryVariable + "=8GiB."
	}
	return r
}

// A death is what a process's output says of its end.
type death struct {
	cause string
	words string // what it printed just before
	stack string
	pc    uint64 // of a signal outside Go code
}

var (
	// The line with which the runtime begins its report.
	verdict     = regexp.MustCompile(`fatal error: .*|panic: .*|WARNING: DATA RACE|(SIG[A-Z]+: .*)\nPC=0x([0-9a-f]+)(?:.* addr=(0x[0-9a-f]+))?`)
	outOfMemory = regexp.MustCompile(`^fatal error: .*(out of memory|cannot allocate|stack overflow)`)
	stackHeader = regexp.MustCompile(`(?m)^goroutine [1-9].*:$`)
)

func readDeath(output, ending string) death {
	all := verdict.FindAllStringSubmatchIndex(output, -1)
	if len(all) == 0 {
		return death{cause: "the process " + ending, words: lastLines(output, 4)}
	}
	at := all[len(all)-1]
	report := output[at[0]:]
	match := verdict.FindStringSubmatch(report)
	d := death{cause: match[0], words: lastLines(output[:at[0]], 4), stack: stackOf(report, "")}
	switch {
	case match[1] != "":
		d.pc, _ = strconv.ParseUint(match[2], 16, 64) // 0 is no place at all
		if d.cause = match[1]; match[3] != "" {
			d.cause += " at address " + match[3]
		}
	case strings.HasPrefix(d.cause, "WARNING"):
		accesses, _, _ := strings.Cut(report[len(d.cause):], "\n\nGoroutine ")
		d = death{cause: "the race detector found a data race", stack: strings.TrimSpace(accesses)}
	case d.stack == "":
		d = death{cause: "the process " + ending, words: lastLines(output, 4)} // the target's own words, and not the runtime's
	}
	return d
}

// stackOf returns the first stack in a report that contains some text.
func stackOf(report, text string) string {
	for _, at := range stackHeader.FindAllStringIndex(report, -1) {
		if stack, _, _ := strings.Cut(report[at[0]:], "\n\n"); strings.Contains(stack, text) {
			return run.TrimStack(stack)
		}
	}
	return ""
}

func beforeStacks(output string) string {
	before, _, _ := strings.Cut(output, "\ngoroutine ")
	return before
}

func lastLines(text string, n int) string {
	const longest = 4000
	lines := strings.Split(strings.TrimSpace(text[max(len(text)-longest, 0):]), "\n")
	return strings.Join(lines[max(len(lines)-n, 0):], "\n")
}

func howItEnded(state *os.ProcessState) string {
	if state.ExitCode() >= 0 {
		return fmt.Sprint("exited with status ", state.ExitCode())
	}
	return "was ended by a " + state.String()
}
