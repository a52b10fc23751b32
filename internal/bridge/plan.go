package bridge

import (
	"math/bits"

	"github.com/allocheck/allocheck/internal/engine"
	"github.com/allocheck/allocheck/internal/script"
)

// Dice are an engine's draws. They return a number under n, which is at most MaxSides. An engine
// shrinks its draws towards 0, so 0 always stands for the simplest choice.
type Dice func(n int) int

// MaxSides is the largest n that Dice are asked for. rapid favours small numbers, the more so the
// wider their range, so everything is put together from narrow draws.
const MaxSides = 16

// rarely is true once in 1<<halvings times.
func (d Dice) rarely(halvings int) bool {
	for range halvings {
		if d(2) == 0 {
			return false
		}
	}
	return true
}

// bits draws a number of up to length bits.
func (d Dice) bits(length int) uint64 {
	var n uint64
	for ; length > 0; length -= 4 {
		width := min(length, 4)
		n = n<<width | uint64(d(1<<width))
	}
	return n
}

// below draws a number under n, which is at least 1.
func (d Dice) below(n int) int {
	if n <= MaxSides {
		return d(n)
	}
	return int(d.bits(bits.Len(uint(n))+2) % uint64(n))
}

// spread draws a number from lo to hi, with each bit length about as likely as any other.
func (d Dice) spread(lo, hi uint64) uint64 {
	length := bits.Len64(lo) + d.below(max(bits.Len64(hi)-bits.Len64(lo), 0)+1)
	if length == 0 {
		return 0
	}
	n := 1<<(length-1) | d.bits(length-1)
	if n < lo || n > hi {
		n = lo + n%(hi-lo+1)
	}
	return n
}

func oneOf[T any](d Dice, options ...T) T { return options[d.below(len(options))] }

// A Plan is what is drawn before an instance is opened.
type Plan struct {
	Params script.Params
	Depth  int  // 0, or how many laps or live things a deep run aims at
	Fast   bool // check contents less closely
	Heavy  bool // see Player
}

// DrawPlan draws a plan. One in 16 is deep, and passes the limits of 8-bit counters and the round
// numbers above them. About one in a thousand passes those of 16-bit counters.
func DrawPlan(d Dice, spec *engine.Spec) Plan {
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
			p.Params[i] = Fold(r, d.bits(min(bits.Len64(r.Max-r.Min)+2, 32)))
		}
	}
	p.Params = spec.Clamp(p.Params)
	return p
}

// Fold wraps n round into a range, so that large numbers do not all come out as its top.
func Fold(r engine.Range, n uint64) uint64 {
	if n > r.Max-r.Min {
		n %= r.Max - r.Min + 1
	}
	return r.Min + n
}

func (p Plan) repeats() int { return 300 + 4*p.Depth }
