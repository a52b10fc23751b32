package sched

import (
	"slices"

	"github.com/allocheck/allocheck/internal/script"
)

// Replay is the Strategy that makes some switches, which stand in order. One that does not fit is passed over.
type Replay []script.Switch

// Choose takes the switch for this choice, or the default.
func (r *Replay) Choose(c *Choice) int {
	for len(*r) > 0 && (*r)[0].At < c.Index {
		*r = (*r)[1:]
	}
	if len(*r) == 0 || (*r)[0].At > c.Index {
		return 0
	}
	return max(slices.Index(c.Options, (*r)[0].To), 0)
}
