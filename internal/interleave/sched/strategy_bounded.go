package sched

// Bounded is the Strategy that goes through every schedule with at most so many preemptions, depth first
// (Musuvathi and Qadeer, PLDI 2007). Call Next between runs.
type Bounded struct {
	Preemptions int
	OnlyInSteps bool // open and the teardown keep their defaults
	// Diverged is set once a run has not repeated the choices of the one before it, so that some may be missed.
	Diverged bool

	path []branch
	used int // preemptions, in this run
}

// A branch is a choice on the path to the current schedule.
type branch struct {
	taken, options int
	allowed        int // the options below this stay within the bound
}

// Choose follows the path, and extends it by defaults.
func (b *Bounded) Choose(c *Choice) int {
	if c.Index < len(b.path) && b.path[c.Index].options != len(c.Options) {
		b.path, b.Diverged = b.path[:c.Index], true
	}
	if c.Index == len(b.path) {
		allowed := len(c.Options)
		for b.used == b.Preemptions && c.Preempts(allowed-1) { // those that preempt come last
			allowed--
		}
		if b.OnlyInSteps && !c.InSteps {
			allowed = 1
		}
		b.path = append(b.path, branch{options: len(c.Options), allowed: allowed})
	}
	taken := b.path[c.Index].taken
	if c.Preempts(taken) {
		b.used++
	}
	return taken
}

// Next moves on to the next schedule, after a run of so many choices, and reports whether there is one.
func (b *Bounded) Next(choices int) bool {
	if b.used = 0; choices < len(b.path) {
		b.path, b.Diverged = b.path[:choices], true
	}
	for ; len(b.path) > 0; b.path = b.path[:len(b.path)-1] {
		if last := &b.path[len(b.path)-1]; last.taken+1 < last.allowed {
			last.taken++
			return true
		}
	}
	return false
}
