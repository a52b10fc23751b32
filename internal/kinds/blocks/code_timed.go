package blocks

import (
	"fmt"
	"time"
)

// writeNeedOfBubble begins the code of a timed target. Outside a bubble its first call panics, and so never sleeps for days.
func (c *codeWriter) writeNeedOfBubble() {
	c.Line("synctest.Wait() // these statements must run inside synctest.Test, on its virtual clock")
	c.Helper("countGoroutines", `func() int {
	synctest.Wait()
	stacks := make([]byte, 1<<22)
	return bytes.Count(stacks[:runtime.Stack(stacks, true)], []byte("synctest bubble"))
}`)
	c.Helper("goroutines", "countGoroutines()")
}

// durationCode returns d in the largest unit that divides it.
func durationCode(d time.Duration) string {
	for _, unit := range []struct {
		length time.Duration
		name   string
	}{{time.Hour, "Hour"}, {time.Minute, "Minute"}, {time.Second, "Second"}, {time.Millisecond, "Millisecond"}, {time.Microsecond, "Microsecond"}} {
		if d%unit.length == 0 {
			return fmt.Sprintf("%d * time.%s", d/unit.length, unit.name)
		}
	}
	return fmt.Sprintf("%d * time.Nanosecond", d)
}
