// Package bridge is what the engines from outside share: rapid, gopter and the fuzzers.
//
// Such an engine supplies passages. A Player turns those into steps, and a Checker runs them and
// turns a violation into the same shrunk script and account as any other.
package bridge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/engine"
	"github.com/allocheck/allocheck/internal/script"
)

// A Passage is a few moves, played in turn for some laps. Engines draw tens of things in a run, and
// the laps are how tens of draws reach thousands of live blocks.
//
// A move with an Op is exact. Its Pick.N counts back through the names defined so far, where 1 is
// the latest, so that it still means something on a second lap or after an edit.
type Passage struct {
	Moves []engine.Move
	Laps  int
	Ends  Ending
}

// An Ending says what cuts a passage short.
type Ending uint8

// The endings.
const (
	Idle    Ending = iota // a lap in which every step was skipped
	Refused               // a lap in which no step was done: the target is full, or empty
	Brim                  // a step not done although it asked for the least
)

// The limits of a run, in the units of engine.Env.Spend. They keep a run on a fast target short
// without consulting a clock. A slow one needs a Pace as well.
const (
	drawnWork   = 4 << 20 // of moves that an engine made up, and of every lap but the first
	heavyWork   = 128 << 20
	workPerStep = 1 << 10 // allowed on top of either
	exactWork   = 1 << 29
	mostCostly  = 3 // made-up steps that are Costly
)

// A Player is the engine.Source that plays passages.
type Player struct {
	// Feed returns the next passage, or false at the end of the run.
	Feed func(verbs []engine.Verb) (Passage, bool)
	// Repeats is how many steps the laps after each passage's first may add to the run.
	Repeats int
	// Heavy lets the run write enough to fill the largest heap, which is too slow for most runs.
	Heavy bool
	// MaxOps, if not 0, ends the run after that many steps.
	MaxOps int64
	Pace   Pace

	passage    Passage
	played     int  // moves of the passage
	made, done bool // whether any step of this lap was
	pending    bool // the outcome of the last step is still to be read
	lastSize   uint64
	defined    uint64
	costly     int
}

// Next sets the next step.
func (p *Player) Next(c *engine.Cursor, step *script.Step) bool {
	if p.pending {
		p.made, p.done = p.made || c.Last != engine.Skipped, p.done || c.Last == engine.Done
	}
	if p.pending = false; !p.Pace.goesOn(c) {
		return false
	}
	for c.Spent() < exactWork && (p.MaxOps == 0 || int64(c.Made) < p.MaxOps) {
		if p.over() {
			var ok bool
			if p.passage, ok = p.Feed(c.Verbs); !ok {
				break
			}
			p.played, p.made, p.done = 0, false, false
			continue
		}
		period := len(p.passage.Moves)
		move, again := p.passage.Moves[p.played%period], p.played >= period
		if p.played%period == 0 {
			p.made, p.done = false, false
		}
		if p.played++; again {
			p.Repeats--
		}
		if verb := verbOf(c, &move); move.Op != 0 && !again || p.affords(c, verb) {
			p.resolve(c, move, step)
			p.Pace.take(step, verb.Flow)
			return true
		}
	}
	return false
}

// over reports whether the passage in hand has no more moves to play.
func (p *Player) over() bool {
	period := len(p.passage.Moves)
	switch {
	case p.played >= period*p.passage.Laps:
		return true
	case p.played == 0 || p.played%period != 0:
		return false
	case p.Repeats <= 0 || !p.made:
		return true
	}
	return !p.done && (p.passage.Ends == Refused || p.passage.Ends == Brim && p.lastSize <= 1)
}

// unoffered stands for an exact step that is not among the target's verbs.
var unoffered engine.Verb

func verbOf(c *engine.Cursor, m *engine.Move) *engine.Verb {
	if m.Op == 0 {
		return &c.Verbs[int(m.Verb)%len(c.Verbs)]
	}
	for i := range c.Verbs {
		if v := &c.Verbs[i]; v.Op == m.Op && strings.EqualFold(v.Label, m.Label) {
			return v
		}
	}
	return &unoffered
}

func (p *Player) affords(c *engine.Cursor, v *engine.Verb) bool {
	allowed := uint64(drawnWork)
	if p.Heavy {
		allowed = heavyWork
	}
	if c.Spent() > allowed+workPerStep*uint64(c.Made) || !p.Pace.affords(v.Flow) {
		return false
	}
	if v.Costly {
		p.costly++
	}
	return !v.Costly || p.costly <= mostCostly
}

func (p *Player) resolve(c *engine.Cursor, m engine.Move, s *script.Step) {
	if m.Op != 0 {
		if back := m.Pick.N; back > p.defined {
			m.Pick.N = 0
		} else if back > 0 {
			m.Pick.N = p.defined + 1 - back
		}
	}
	c.Resolve(&m, s)
	if s.Op.Role() == script.Defines {
		p.defined++
	}
	p.pending, p.lastSize = true, s.Args[0]
}

// Simpler returns passages that are each a little simpler than p.
func (p Passage) Simpler() []Passage {
	var all []Passage
	add := func(edit func(*Passage)) {
		q := Passage{Moves: slices.Clone(p.Moves), Laps: p.Laps, Ends: p.Ends}
		if edit(&q); q.Laps != p.Laps || !slices.Equal(q.Moves, p.Moves) {
			all = append(all, q)
		}
	}
	for cut := p.Laps - 1; cut > 0; cut /= 2 {
		add(func(q *Passage) { q.Laps -= cut })
	}
	for i := range p.Moves {
		if len(p.Moves) > 1 {
			add(func(q *Passage) { q.Moves = slices.Delete(q.Moves, i, i+1) })
		}
		for arg := range script.MaxArgs {
			add(func(q *Passage) { q.Moves[i].Args[arg].Nudge = 0 })
			add(func(q *Passage) { q.Moves[i].Args[arg].N /= 2 })
		}
	}
	return all
}

var (
	aimWords = map[engine.Aim]string{
		engine.AimPlain: "plain", engine.AimPower: "power", engine.AimClass: "class", engine.AimShare: "share",
		engine.AimTop: "top", engine.AimGap: "gap", engine.AimWidest: "widest", engine.AimRest: "rest",
		engine.AimRecent: "recent", engine.AimOwn: "own", engine.AimSqueeze: "squeeze",
	}
	pickWords = map[engine.Aim]string{
		engine.PickNewest: "newest", engine.PickOldest: "oldest", engine.PickAny: "any", engine.PickAfter: "after",
		engine.PickBefore: "before", engine.PickAlternate: "alternate", engine.PickSame: "same",
	}
)

// Describe returns p as an engine's log shows it, such as "alloc widest(0)~1, free oldest x300".
func (p Passage) Describe(verbs []engine.Verb) string {
	var text []byte
	for i, m := range p.Moves {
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
	if p.Laps > 1 {
		text = fmt.Appendf(text, " x%d", p.Laps)
	}
	return string(text)
}
