// Package loops turns the choices of engines from outside into steps: those of rapid, gopter and the
// fuzzers.
//
// Such an engine supplies loops of moves, and a Player plays them. rapid and gopter draw a Plan and
// then Actions, each of which gives a loop. Package wire decodes a fuzzer's bytes into loops.
package loops

import (
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A Loop is a few moves, played in turn for some iterations. Engines draw tens of things in a run, and
// the iterations are how tens of draws reach thousands of live blocks.
//
// A move with an Op is exact. Its Pick.N counts back through the names defined so far, where 1 is
// the latest, so that it still means something on a second iteration or after an edit.
type Loop struct {
	Moves      []machine.Move
	Iterations int
	Until      Until
}

// An Until says what ends a loop before its last iteration.
type Until uint8

// What may cut a loop short.
const (
	UntilSkipped Until = iota // an iteration in which every step was skipped
	UntilRefused              // an iteration in which no step was done: the target is full, or empty
	UntilFull                 // a step not done although it asked for the least
)

// Simpler returns loops that are each a little simpler than l.
func (l Loop) Simpler() []Loop {
	var all []Loop
	add := func(edit func(*Loop)) {
		q := Loop{Moves: slices.Clone(l.Moves), Iterations: l.Iterations, Until: l.Until}
		if edit(&q); q.Iterations != l.Iterations || !slices.Equal(q.Moves, l.Moves) {
			all = append(all, q)
		}
	}
	for cut := l.Iterations - 1; cut > 0; cut /= 2 {
		add(func(q *Loop) { q.Iterations -= cut })
	}
	for i := range l.Moves {
		if len(l.Moves) > 1 {
			add(func(q *Loop) { q.Moves = slices.Delete(q.Moves, i, i+1) })
		}
		for arg := range script.MaxArgs {
			add(func(q *Loop) { q.Moves[i].Args[arg].Nudge = 0 })
			add(func(q *Loop) { q.Moves[i].Args[arg].N /= 2 })
		}
	}
	return all
}

var (
	aimWords = map[machine.Aim]string{
		machine.AimPlain: "plain", machine.AimPower: "power", machine.AimClass: "class", machine.AimShare: "share",
		machine.AimTop: "top", machine.AimGap: "gap", machine.AimWidest: "widest", machine.AimRest: "rest",
		machine.AimRecent: "recent", machine.AimOwn: "own", machine.AimHalfRefused: "squeeze",
	}
	pickWords = map[machine.Aim]string{
		machine.PickNewest: "newest", machine.PickOldest: "oldest", machine.PickAny: "any", machine.PickAfter: "after",
		machine.PickBefore: "before", machine.PickAlternate: "alternate", machine.PickSame: "same",
	}
)

// Describe returns l as an engine's log shows it, such as "alloc widest(0)~1, free oldest x300".
func (l Loop) Describe(verbs []machine.Verb) string {
	var text []byte
	for i, m := range l.Moves {
		if i > 0 {
			text = append(text, ", "...)
		}
		if m.Op == 0 {
			verb := &verbs[int(m.Verb)%len(verbs)]
			m.Op, m.Label = verb.Op, verb.Label
		}
		text = append(text, m.Op.String()...)
		if m.Label != "" {
			text = append(text, " "+m.Label...)
		}
		if m.Op.Role() == script.Uses {
			text = append(text, " "+pickWords[m.Pick.Aim]...)
		}
		for _, arg := range m.Args[:m.Op.NumArgs()] {
			if text = fmt.Appendf(text, " %s(%d)", aimWords[arg.Aim], arg.N); arg.Nudge != 0 {
				text = fmt.Appendf(text, "~%d", arg.Nudge)
			}
		}
	}
	if l.Iterations > 1 {
		text = fmt.Appendf(text, " x%d", l.Iterations)
	}
	return string(text)
}
