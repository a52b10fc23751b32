package machine

import (
	"math"
	"math/bits"

	"github.com/allocheck/allocheck/internal/script"
)

// A Move is a step before it has met the target's state: "free the oldest block", "ask for one
// more than the largest hole". Every engine draws moves, and the machine turns them into steps, so
// any move is valid in any state.
type Move struct {
	Verb  uint8     // index in the machine's Verbs, modulo their number
	Op    script.Op // if not 0, this very step in place of Verb
	Label string    // goes with Op
	Pick  Choice
	Args  [script.MaxArgs]Choice
}

// A Choice says how to find a number or a name. The smaller its fields, the simpler the result.
type Choice struct {
	Aim   Aim
	Nudge uint8 // below NumNudges: 0 leaves the number alone, 1 adds one, 2 takes one, the rest are the machine's
	N     uint64
}

// NumNudges is above every Nudge.
const NumNudges = 16

// An Aim is a family of numbers, or a way to pick a name. Stored fuzz inputs hold these values.
type Aim uint8

// Exact takes N as it is, for a number or a name.
const Exact Aim = 0

// The aims for numbers. Those up to AimClass read N as a number. The later ones take theirs from the
// state of the target, and read N as random bits.
const (
	AimPlain       Aim = 1 + iota // N, folded into the ordinary range
	AimPower                      // the power of two at or below that
	AimClass                      // that, cut to its first few bits, where size classes have their edges
	AimShare                      // the whole divided by a small number
	AimTop                        // the top of what may be asked for
	AimGap                        // what just fits some gap
	AimWidest                     // what just fits the widest gap
	AimRest                       // all that is left
	AimRecent                     // a number seen lately
	AimOwn                        // something measured from what the step uses
	AimHalfRefused                // half of what was last refused, to fill the last of the target
	NumAims
)

// The aims for names.
const (
	PickNewest    Aim = 1 + iota
	PickOldest        //
	PickAny           // the Nth
	PickAfter         // the neighbour after the one last let go
	PickBefore        // the neighbour before it
	PickAlternate     // the next but one, which leaves a checkerboard
	PickSame          // the one last used
	NumPicks
)

// Within returns a number from 0 to most. It serves the aims that need no knowledge of the target,
// and takes the others for the ends of the range.
func (c Choice) Within(most uint64) uint64 { return c.Nudged(c.Shaped(most), most) }

// Nudged returns n, or its neighbour if the nudge says so, and no more than most.
func (c Choice) Nudged(n, most uint64) uint64 {
	n = min(n, most)
	switch c.Nudge % 4 {
	case 1:
		if n < most {
			n++
		}
	case 2:
		n -= min(n, 1)
	}
	return n
}

// Shaped is Within without the nudge.
func (c Choice) Shaped(most uint64) uint64 {
	n := c.N
	if n > most && most < math.MaxUint64 {
		n %= most + 1
	}
	switch c.Aim {
	case AimPower:
		return leading(n, 1)
	case AimClass:
		return leading(n, 2+int(c.N%4))
	case AimShare:
		return most / (1 + c.N%32)
	case AimTop, AimWidest, AimRest:
		return most
	}
	return n
}

// Among picks one of n things, which stand oldest first. n is above 0.
func (c Choice) Among(n int) int {
	switch c.Aim {
	case PickOldest:
		return 0
	case PickNewest:
		return n - 1
	}
	return int(c.N % uint64(n))
}

// leading clears all of n but its first count bits.
func leading(n uint64, count int) uint64 {
	low := max(bits.Len64(n)-count, 0)
	return n >> low << low
}

// Moves returns the moves that make exactly the steps of s, on any target.
func Moves(s script.Script) []Move {
	moves := make([]Move, len(s.Steps))
	for i, step := range s.Renumbered().Steps {
		moves[i] = Move{Op: step.Op, Label: step.Label}
		if step.Op.Role() == script.Uses {
			moves[i].Pick.N = uint64(step.Name)
		}
		for j, arg := range step.Args {
			moves[i].Args[j].N = arg
		}
	}
	return moves
}
