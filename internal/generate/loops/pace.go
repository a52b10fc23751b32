package loops

import (
	"time"

	"github.com/allocheck/allocheck/internal/script"
)

// A Pace keeps what a run draws short on a slow target. The zero value limits nothing.
type Pace struct {
	// TimeLimit is the time after which a run makes only exact steps, and those once. With it, no step
	// that runs goroutines has more than its full effort.
	TimeLimit time.Duration

	start time.Time // of the first step, since a constructor may take its time
}

// affords reports whether a drawn or repeated step may be made.
func (p *Pace) affords() bool {
	return p.TimeLimit == 0 || p.start.IsZero() || time.Since(p.start) <= p.TimeLimit
}

// take notes a step that is about to be made, and trims its effort.
func (p *Pace) take(s *script.Step) {
	if p.TimeLimit == 0 {
		return
	}
	if p.start.IsZero() {
		p.start = time.Now()
	}
	for i, arg := range s.Op.Info().Args {
		if arg.Effort > 0 {
			s.Args[i] = min(s.Args[i], arg.Effort)
		}
	}
}
