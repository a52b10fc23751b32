package sched

import (
	"slices"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/script"
)

// Random is the Strategy that gives each task a random priority, and runs the highest. Call Begin before
// each run. Priorities then change in one of two ways:
//
//   - As in PCT (Burckhardt et al., ASPLOS 2010), the running task drops to the bottom at a few random
//     choices. That finds a bug which needs one task to stand still while others make whole calls.
//   - As in partial-order sampling (Yuan et al., CAV 2018), a task gets a new priority whenever it has
//     run. That finds a bug which needs several switches close together.
type Random struct {
	rand       rng.Rand
	drops      []int // the choices at which PCT drops a task; none for partial-order sampling
	priorities []priority
	bottom     int64
}

type priority struct {
	option int
	value  int64
}

// Begin draws a schedule for a run of about so many choices, or of an unknown number if that is 0.
func (r *Random) Begin(rand *rng.Rand, choices int) {
	r.rand, r.drops, r.priorities, r.bottom = rng.New(rand.Uint64(), 0), r.drops[:0], r.priorities[:0], 0
	if choices > 0 && !r.rand.OneIn(3) {
		for range [...]int{1, 1, 1, 1, 2, 2, 2, 3}[r.rand.Intn(8)] {
			r.drops = append(r.drops, r.rand.Intn(choices))
		}
	}
}

// Choose takes the option with the highest priority.
func (r *Random) Choose(c *Choice) int {
	switch {
	case c.Kind == AmongCases:
		return r.rand.Intn(len(c.Options))
	case c.Kind == AfterSpin && r.rand.OneIn(24):
		return max(slices.Index(c.Options, c.Last), 0)
	case c.Kind == AfterSpin: // or it would spin again after each step of another
		r.drop(c.Last)
		return 0
	case c.Kind == AtAccess && len(r.drops) == 0:
		*r.priorityOf(c.Options[0]) = r.draw()
	case c.Kind == AtAccess && slices.Contains(r.drops, c.Index):
		r.drop(c.Options[0])
	}
	best := 0
	for i, option := range c.Options {
		if value := *r.priorityOf(option); value > *r.priorityOf(c.Options[best]) {
			best = i
		}
	}
	if c.Options[best] == script.TimePasses { // or a timer that is set again and again would take every turn
		*r.priorityOf(script.TimePasses) = r.draw() / 2
	}
	return best
}

func (r *Random) draw() int64 { return int64(r.rand.Uint64() >> 1) }

func (r *Random) drop(option int) {
	r.bottom--
	*r.priorityOf(option) = r.bottom
}

func (r *Random) priorityOf(option int) *int64 {
	i := slices.IndexFunc(r.priorities, func(p priority) bool { return p.option == option })
	if i < 0 {
		i, r.priorities = len(r.priorities), append(r.priorities, priority{option, r.draw()})
	}
	return &r.priorities[i].value
}
