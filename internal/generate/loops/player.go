package loops

import (
	"strings"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The limits of a run, in the units of machine.Env.AddWork. They keep a run on a fast target short
// without consulting a clock. A slow one needs a Pace as well.
const (
	drawnWork     = 4 << 20 // of moves that an engine has drawn, and of every iteration but the first
	heavyWork     = 128 << 20
	workPerStep   = 1 << 10 // allowed on top of either
	exactWork     = 1 << 29
	mostSlowSteps = 3 // drawn steps that are Slow
)

// A Player is the machine.Source that plays loops.
type Player struct {
	// Feed returns the next loop, or false at the end of the run.
	Feed func(verbs []machine.Verb) (Loop, bool)
	// Repeats is how many steps the iterations after each loop's first may add to the run.
	Repeats int
	// Heavy lets the run write enough to fill the largest heap, which is too slow for most runs.
	Heavy bool
	// MaxOps, if not 0, ends the run after that many steps.
	MaxOps int64
	Pace   Pace

	loop       Loop
	played     int  // moves of the loop
	made, done bool // some step of this iteration was not skipped; some step was Done
	pending    bool // the outcome of the last step is still to be read
	lastSize   uint64
	defined    uint64
	slowSteps  int
}

// Next sets the next step.
func (p *Player) Next(c *machine.Cursor, step *script.Step) bool {
	if p.pending {
		p.made, p.done = p.made || c.Last != machine.Skipped, p.done || c.Last == machine.Done
	}
	p.pending = false
	for c.Env.Work() < exactWork && (p.MaxOps == 0 || int64(c.Made) < p.MaxOps) {
		if p.over() {
			var ok bool
			if p.loop, ok = p.Feed(c.Verbs); !ok {
				break
			}
			p.played, p.made, p.done = 0, false, false
			continue
		}
		period := len(p.loop.Moves)
		move, again := p.loop.Moves[p.played%period], p.played >= period
		if p.played%period == 0 {
			p.made, p.done = false, false
		}
		if p.played++; again {
			p.Repeats--
		}
		if verb := verbOf(c, &move); move.Op != 0 && !again || p.affords(c, verb) {
			p.resolve(c, move, step)
			if p.Pace.take(step); step.Op == script.Loop && p.Pace.TimeLimit > 0 {
				p.trimLoop(step)
			}
			return true
		}
	}
	return false
}

// trimLoop pays for a script.Loop from Repeats, since one changed byte can make its count huge.
func (p *Player) trimLoop(loop *script.Step) {
	period := int(min(max(loop.Args[0], 1), script.LongestCycle))
	loop.Args[1] = min(loop.Args[1], uint64(max(p.Repeats, 0)/period))
	p.Repeats -= period * int(loop.Args[1])
}

// over reports whether the loop in hand has no more moves to play.
func (p *Player) over() bool {
	period := len(p.loop.Moves)
	switch {
	case p.played >= period*p.loop.Iterations:
		return true
	case p.played == 0 || p.played%period != 0:
		return false
	case p.Repeats <= 0 || !p.made:
		return true
	}
	return !p.done && (p.loop.Until == UntilRefused || p.loop.Until == UntilFull && p.lastSize <= 1)
}

// unoffered stands for an exact step that is not among the target's verbs.
var unoffered machine.Verb

func verbOf(c *machine.Cursor, m *machine.Move) *machine.Verb {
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

func (p *Player) affords(c *machine.Cursor, v *machine.Verb) bool {
	allowed := uint64(drawnWork)
	if p.Heavy {
		allowed = heavyWork
	}
	if c.Env.Work() > allowed+workPerStep*uint64(c.Made) || !p.Pace.affords() {
		return false
	}
	if v.Slow {
		p.slowSteps++
	}
	return !v.Slow || p.slowSteps <= mostSlowSteps
}

func (p *Player) resolve(c *machine.Cursor, m machine.Move, s *script.Step) {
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
