package loops

import (
	"math/bits"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A Plan is what is drawn before an instance is opened.
type Plan struct {
	Params script.Params
	Depth  int  // 0, or how many iterations or live things a deep run aims at
	Fast   bool // check contents less closely
	Heavy  bool // see Player
}

// DrawPlan draws a plan. One in 16 is deep, and passes the limits of 8-bit counters and the round
// numbers above them. About one in a thousand passes those of 16-bit counters.
func DrawPlan(d Draws, spec *machine.Spec) Plan {
	var p Plan
	if d.rarely(4) {
		p.Depth = oneOf(d, 270, 530, 270, 1050, 530, 270, 2100, 4200)
		if d.rarely(6) {
			p.Depth = 66_000
		}
	}
	p.Fast = d(2) == 1 || p.Depth > 10_000
	p.Heavy = p.Depth == 0 && d.rarely(8)

	span := spec.Params[script.Capacity]
	capacity := span.Min
	switch roll := d(8); {
	case p.Depth > 0 && roll > 0, p.Heavy, roll == 7:
		capacity = span.Max
	case roll > 4:
		capacity = d.spread(span.Min, span.Max)
	case roll > 2:
		capacity = 1 << max(bits.Len64(d.spread(span.Min, span.Max))-1, 0)
	case roll > 0:
		capacity = min(d.spread(span.Min, span.Max), d.spread(span.Min, span.Max))
	}
	p.Params[script.Capacity] = max(capacity, 1)
	for _, i := range []int{script.Seed, script.Variant} {
		if r := spec.Params[i]; r.Max > r.Min {
			p.Params[i] = r.Wrap(d.bits(min(bits.Len64(r.Max-r.Min)+2, 32)))
		}
	}
	p.Params = spec.Params.Clamp(p.Params)
	return p
}

// Repeats returns the Player.Repeats of such a run.
func (p Plan) Repeats() int { return 300 + 4*p.Depth }
