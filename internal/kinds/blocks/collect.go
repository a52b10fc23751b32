package blocks

import (
	"github.com/allocheck/allocheck/internal/gocode"
	"github.com/allocheck/allocheck/internal/kinds/collector"
	"github.com/allocheck/allocheck/internal/machine"
)

// collect runs the collector while the driver holds the live blocks and no others.
func (m *blockMachine) collect() (machine.Outcome, *machine.Violation) {
	if m.target.notGo || m.env.Scheduler != nil {
		return machine.Skipped, nil
	}
	m.forgetFreed()
	if collector.Collect(m.env) == machine.Skipped {
		return machine.Skipped, nil
	}
	return machine.Done, m.Audit()
}

func (c *codeWriter) writeCollect() {
	live := []string{c.instance}
	for _, name := range c.live {
		live = append(live, gocode.Var(name))
	}
	collector.WriteCode(c.Writer, live...)
}
