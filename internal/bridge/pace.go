package bridge

import (
	"time"

	"github.com/allocheck/allocheck/internal/engine"
	"github.com/allocheck/allocheck/internal/script"
)

// A Pace keeps a run short on a slow target. The zero value limits nothing.
type Pace struct {
	// Patience is the time after which a run makes only exact steps, and those once. After twice that
	// it is wound down. With it, no step that runs goroutines has more than its full effort.
	Patience time.Duration
	// Crowd holds back drawn or repeated steps that fill the target, while so many things are live.
	Crowd int
	// Crowded says that it has.
	Crowded bool

	start   time.Time // of the first step, since a constructor may take its time
	elapsed time.Duration
	flow    engine.Flow // of the last step
	live    int
}

// goesOn takes in the outcome of the last step, and reports whether there is time for another.
func (p *Pace) goesOn(c *engine.Cursor) bool {
	switch {
	case c.Last != engine.Done:
	case p.flow == engine.Fills:
		p.live++
	case p.flow == engine.Drains:
		p.live--
	case p.flow == engine.Clears:
		p.live = 0
	}
	if p.Patience == 0 {
		return true
	}
	if p.start.IsZero() {
		p.start = time.Now()
	}
	p.elapsed = time.Since(p.start)
	return p.elapsed < 2*p.Patience
}

// affords reports whether a drawn or repeated step of this flow may be made.
func (p *Pace) affords(flow engine.Flow) bool {
	if flow == engine.Fills && p.Crowd > 0 && p.live >= p.Crowd {
		p.Crowded = true
		return false
	}
	return p.elapsed <= p.Patience
}

// take notes a step that is about to be made, and trims its effort.
func (p *Pace) take(s *script.Step, flow engine.Flow) {
	p.flow = flow
	for i, effort := range s.Op.Shape().Effort {
		if effort > 0 && p.Patience > 0 {
			s.Args[i] = min(s.Args[i], effort)
		}
	}
}
