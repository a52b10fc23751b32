package search

import (
	"slices"

	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/shrink"
)

// nameOffsets is for a script in which some step names an offset. That step meets its block only while
// every earlier block stays, since they put it there. So each is asked for at the offset that it got,
// after which the others can go.
func (r *reducer) nameOffsets() {
	at := slices.IndexFunc(r.best.Script.Steps, func(s script.Step) bool {
		return s.Op.Role() == script.Defines && s.Op.NumArgs() == 2 && s.Op.ArgKind(1) == script.Offset
	})
	if at < 0 || r.outOfTime() {
		return
	}
	op, before := r.best.Script.Steps[at].Op, r.best
	drawn, ok := r.repro.fails(Job{Script: before.Script, Explain: true}, 1)
	if !ok {
		return
	}
	named := drawn.Script.Clone()
	for _, span := range drawn.Picture.Spans {
		if s := &named.Steps[span.From]; s.Op == op.Info().Simpler {
			s.Op, s.Args[1] = op, span.Lo
		}
	}
	if result, ok := r.repro.fails(Job{Script: named}, 1); ok {
		r.best = result
		if r.apply(shrink.KeepLast, shrink.DropNames); !simpler(&r.best, &before) {
			r.best = before
		}
	}
}
