package loops

import (
	"time"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A Pace keeps a run short on a slow target. The zero value limits nothing.
type Pace struct {
	// TimeLimit is the time after which a run makes only exact steps, and those once. After twice that
	// it is torn down. With it, no step that runs goroutines has more than its full effort.
	TimeLimit time.Duration
	// MaxLive holds back drawn or repeated steps that fill the target, while so many things are live.
	MaxLive int
	// HeldBack is set once MaxLive has held a step back.
	HeldBack bool

	start   time.Time // of the first step, since a constructor may take its time
	elapsed time.Duration
	flow    machine.Flow // of the last step
	live    int
}

// goesOn takes in the outcome of the last step, and reports whether there is time for another.
func (p *Pace) goesOn(c *machine.Cursor) bool {
	switch {
	case c.Last != machine.Done:
	case p.flow == machine.Fills:
		p.live++
	case p.flow == machine.Drains:
		p.live--
	case p.flow == machine.Clears:
		p.live = 0
	}
	if p.TimeLimit == 0 {
		return true
	}
	if p.start.IsZero() {
		p.start = time.Now()
	}
	p.elapsed = time.Since(p.start)
	return p.elapsed < 2*p.TimeLimit
}

// affords reports whether a drawn or repeated step of this flow may be made.
func (p *Pace) affords(flow machine.Flow) bool {
	if flow == machine.Fills && p.MaxLive > 0 && p.live >= p.MaxLive {
		p.HeldBack = true
		return false
	}
	return p.elapsed <= p.TimeLimit
}

// take notes a step that is about to be made, and trims its effort.
func (p *Pace) take(s *script.Step, flow machine.Flow) {
	p.flow = flow
	for i, arg := range s.Op.Info().Args {
		if arg.Effort > 0 && p.TimeLimit > 0 {
			s.Args[i] = min(s.Args[i], arg.Effort)
		}
	}
}
