package queues

import (
	"fmt"

	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
)

const (
	holdsAdvice    = "If the queue holds more or fewer items than its capacity, say so with the promise Holds or Unbounded."
	spuriousAdvice = "If a Try call may fail just because it overlaps another call, promise SpuriousFail."
)

// refusal is the violation of a Try call that had no reason to fail.
func refusal(c *call, truth string) *machine.Violation {
	rule := [...]machine.Rule{in: queuedef.RuleFull, out: queuedef.RuleLost}[c.side]
	return rule.Broke("%s said %s, and %s", c.Request(), c.result(), truth)
}

// unexpected is the violation of a call that had no reason to return an error.
func unexpected(title string, c *call) *machine.Violation {
	v := queuedef.RuleError.Broke("%s failed on an open queue: %v", title, c.err)
	if !c.blocking {
		v.Advice = "On a full or empty queue, a Try call returns false and no error."
	}
	return v
}

// describeFill says how full a queue of n items is.
func (m *queueMachine) describeFill(n int) string {
	if m.p.Unbounded {
		return items(n)
	}
	return fmt.Sprintf("%d of %d", n, m.holds)
}

func items(n int) string {
	if n == 1 {
		return "1 item"
	}
	return fmt.Sprint(n, " items")
}
