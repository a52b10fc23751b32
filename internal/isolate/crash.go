package isolate

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
)

// diagnose turns a child that has died or frozen into the result of its run. That has a violation unless
// the run was cut short, as MayFill describes.
func (p *process) diagnose(result waitResult, timeout time.Duration) run.Result {
	if result == frozen {
		requestStacks(p.cmd.Process)
	}
	p.reap()
	r, output := p.journal.result(), p.output.String()
	steps := r.Script.Steps
	switch limit := p.journal.overCap.Load(); {
	case p.journal.cutShort.Load():
		return p.cutShort(r)
	case limit > 0:
		r.Violation = run.BrokeInCall(machine.RuleCrash, steps, fmt.Sprintf("out of memory: the process grew by more than %d MiB in ", limit>>20), "")
		r.OutOfMemory = true
		r.Violation.Stack = stackOf(output, run.CatchFrame)
	case result == frozen:
		r.Violation = run.BrokeInCall(machine.RuleHang, steps, "", fmt.Sprintf(" did not return within %v, and stopped the whole process", timeout))
		r.Violation.Stack = stackOf(output, run.CatchFrame)
	default:
		c := parseCrash(output, describeExit(p.cmd.ProcessState))
		if p.journal.confined.Load() && outOfMemory.MatchString(c.cause) {
			return p.cutShort(r) // the target took all that could be mapped, and left the Go runtime none
		}
		if place := symbolize(p.info.Code, c.pc); place != "" {
			c.stack = place // the Go frames only lead into C
		}
		r.Violation = run.BrokeInCall(machine.RuleCrash, steps, c.cause+", in ", "")
		if r.Violation.Stack = c.stack; c.lastOutput != "" {
			r.Violation.Stack = strings.TrimSpace(c.stack + "\n\nits last output:\n" + c.lastOutput)
		}
		r.OutOfMemory = outOfMemory.MatchString(c.cause)
	}
	if r.OutOfMemory {
		r.Violation.Advice = "If the target needs this much, raise the cap, as with " + MemoryVariable + "=8GiB."
	}
	return r
}

func (p *process) cutShort(r run.Result) run.Result {
	if p.countCutShort != nil {
		p.countCutShort(&r.Tally)
	}
	return run.Result{Tally: r.Tally}
}

// A crash is what a dead process's output says of the cause.
type crash struct {
	cause      string
	lastOutput string // what it printed just before the runtime's report
	stack      string
	pc         uint64 // of a signal outside Go code
}

var (
	// The line with which the runtime begins its report.
	reportStart = regexp.MustCompile(`fatal error: .*|panic: .*|WARNING: DATA RACE|(SIG[A-Z]+: .*)\nPC=0x([0-9a-f]+)(?:.* addr=(0x[0-9a-f]+))?`)
	outOfMemory = regexp.MustCompile(`^fatal error: .*(out of memory|cannot allocate|stack overflow)`)
	stackHeader = regexp.MustCompile(`(?m)^goroutine [1-9].*:$`)
)

// parseCrash reads the runtime's last report in output. Without one, the cause is exit, from describeExit.
func parseCrash(output, exit string) crash {
	all := reportStart.FindAllStringSubmatchIndex(output, -1)
	if len(all) == 0 {
		return crash{cause: "the process " + exit, lastOutput: lastLines(output, 4)}
	}
	at := all[len(all)-1]
	report := output[at[0]:]
	match := reportStart.FindStringSubmatch(report)
	c := crash{cause: match[0], lastOutput: lastLines(output[:at[0]], 4), stack: stackOf(report, "")}
	switch {
	case match[1] != "":
		c.pc, _ = strconv.ParseUint(match[2], 16, 64) // on an error it is 0, which symbolize ignores
		if c.cause = match[1]; match[3] != "" {
			c.cause += " at address " + match[3]
		}
	case strings.HasPrefix(c.cause, "WARNING"):
		accesses, _, _ := strings.Cut(report[len(c.cause):], "\n\nGoroutine ")
		c = crash{cause: "the race detector found a data race", stack: strings.TrimSpace(accesses)}
	case c.stack == "":
		c = crash{cause: "the process " + exit, lastOutput: lastLines(output, 4)} // the target printed that line, not the runtime
	}
	return c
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

func describeExit(state *os.ProcessState) string {
	if state.ExitCode() >= 0 {
		return fmt.Sprint("exited with status ", state.ExitCode())
	}
	return "was ended by a " + state.String()
}
