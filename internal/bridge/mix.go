package bridge

import (
	"math/bits"

	"github.com/allocheck/allocheck/internal/engine"
	"github.com/allocheck/allocheck/internal/script"
)

// An Action is one thing that a state machine may do next: a step, or a phase of them.
type Action struct {
	Name string
	Draw func(Dice) Passage
}

// A mix is the taste of one run, in the manner of swarm testing, drawn with an engine's dice.
type mix struct {
	verbs   []engine.Verb
	depth   int
	heavy   bool
	chosen  []int // verbs, each as often as its weight in this run
	aims    []engine.Aim
	picks   []engine.Aim
	scale   int // the bits in a first argument, at most
	drop    int // and the bits that it stays below its Max
	nudges  int // one number in 1<<nudges is nudged; 0 for never
	zeros   bool
	palette []engine.Choice // the few first arguments that most moves use, so that sizes recur
}

// DrawActions draws a run's mix, and returns the actions that it has. A common action is listed
// several times, since engines choose evenly. verbs is not empty.
func DrawActions(d Dice, plan Plan, verbs []engine.Verb) []Action {
	x := &mix{verbs: verbs, depth: plan.Depth, heavy: plan.Heavy}
	x.drawVerbs(d)
	x.drawNumbers(d)
	var actions []Action
	for _, verb := range x.chosen {
		name := verbs[verb].Op.String()
		if verbs[verb].Label != "" {
			name += " " + verbs[verb].Label
		}
		actions = append(actions, Action{name, func(d Dice) Passage { return x.step(d, verb) }})
	}
	for _, phase := range []Action{{"fill", x.fill}, {"drain", x.drain}, {"loop", x.loop}, {"brim", x.brim}} {
		if d(3) == 2 || x.depth > 0 && phase.Name != "brim" && d(4) > 0 {
			actions = append(actions, phase)
		}
	}
	return actions
}

func (x *mix) drawVerbs(d Dice) {
	costly := x.depth == 0 && d.rarely(4)
	fills := false
	for i, v := range x.verbs {
		var copies int
		switch {
		case v.Costly && !costly, v.Flow == engine.Clears && x.depth > 0:
		case v.Costly:
			copies = 1
		case v.Weight < 25:
			copies = d(3) / 2
		default:
			copies = (d(4)*min(v.Weight, 200) + 59) / 60
		}
		fills = fills || copies > 0 && v.Flow == engine.Fills
		for range copies {
			x.chosen = append(x.chosen, i)
		}
	}
	if !fills {
		filler := max(x.flowing(d, engine.Fills), 0)
		x.chosen = append([]int{filler, filler}, x.chosen...)
	}
}

func (x *mix) drawNumbers(d Dice) {
	x.aims = []engine.Aim{oneOf(d, engine.AimPlain, engine.AimPlain, engine.AimPower, engine.AimClass)}
	x.picks = []engine.Aim{anyPick(d)}
	if d(4) > 0 {
		x.picks = append(x.picks, anyPick(d), engine.PickAny)
	}
	x.nudges = d(4)
	if x.depth > 0 { // small numbers, so that very many things fit
		x.scale = 1 + d(7)
		return
	}
	x.aims = append(x.aims, x.aims[0])
	for range d(6) {
		x.aims = append(x.aims, 1+engine.Aim(d.below(int(engine.NumAims-1))))
	}
	if x.scale = 3 + d(10); d(2) == 1 {
		x.scale, x.drop = 64, d(8)
	}
	if x.heavy {
		x.scale, x.drop = 64, 0
		x.aims = append(x.aims, engine.AimShare, engine.AimShare)
	}
	x.zeros = d(3) == 2
	if d(2) == 1 {
		x.palette = make([]engine.Choice, 1+d(3))
		for i := range x.palette {
			x.palette[i] = x.size(d, x.verbs[x.chosen[0]].Max[0])
		}
	}
}

func anyPick(d Dice) engine.Aim { return 1 + engine.Aim(d.below(int(engine.NumPicks-1))) }

// flowing draws a verb of one flow, from the mix if it has one, or returns -1.
func (x *mix) flowing(d Dice, flow engine.Flow) int {
	var found []int
	for _, i := range x.chosen {
		if x.verbs[i].Flow == flow && !x.verbs[i].Costly {
			found = append(found, i)
		}
	}
	for i := 0; i < len(x.verbs) && found == nil; i++ {
		if x.verbs[i].Flow == flow && !x.verbs[i].Costly {
			return i
		}
	}
	if found == nil {
		return -1
	}
	return oneOf(d, found...)
}

// flow draws a move of the first of some flows that the target has, or else any move.
func (x *mix) flow(d Dice, flows ...engine.Flow) engine.Move {
	for _, flow := range flows {
		if verb := x.flowing(d, flow); verb >= 0 {
			return x.move(d, verb)
		}
	}
	return x.move(d, oneOf(d, x.chosen...))
}

func (x *mix) move(d Dice, verb int) engine.Move {
	v := &x.verbs[verb]
	m := engine.Move{Verb: uint8(verb), Pick: engine.Choice{Aim: engine.PickNewest}}
	if v.Op.Role() == script.Uses {
		m.Pick = engine.Choice{Aim: oneOf(d, x.picks...), N: d.bits(8)}
	}
	for i := range v.Op.NumArgs() {
		switch {
		case i > 0:
			m.Args[i] = engine.Choice{Aim: engine.AimPlain, N: d.spread(0, v.Max[i])}
		case x.palette != nil && !v.Costly && d(8) < 7:
			m.Args[i] = oneOf(d, x.palette...)
		default:
			m.Args[i] = x.size(d, v.Max[i])
		}
	}
	return m
}

// size draws a first argument, which is the size in most steps.
func (x *mix) size(d Dice, most uint64) engine.Choice {
	if x.zeros && d.rarely(3) {
		return engine.Choice{Aim: engine.AimPlain}
	}
	c := engine.Choice{Aim: oneOf(d, x.aims...)}
	if x.nudges > 0 && d.rarely(x.nudges) {
		if c.Nudge = uint8(1 + d(2)); d(2) == 1 {
			c.Nudge = uint8(d.below(engine.NumNudges))
		}
	}
	if c.Aim > engine.AimClass {
		c.N = d.bits(16)
		return c
	}
	if length := min(x.scale, max(bits.Len64(most)-x.drop, 3)); length < 64 {
		most = min(most, 1<<length)
	}
	c.N = d.spread(min(1, most), most)
	return c
}

// step is one move, now and then several times over.
func (x *mix) step(d Dice, verb int) Passage {
	p := Passage{Moves: []engine.Move{x.move(d, verb)}, Laps: 1}
	if d.rarely(3) {
		p.Laps = int(d.spread(2, 15))
	}
	return p
}

func (x *mix) laps(d Dice) int {
	if x.depth > 0 && d(4) > 0 {
		return x.depth
	}
	return int(d.spread(2, 127))
}

// fill takes until the target refuses.
func (x *mix) fill(d Dice) Passage {
	p := Passage{Ends: Refused}
	for range 1 + d(3) {
		p.Moves = append(p.Moves, x.flow(d, engine.Fills))
	}
	p.Laps = 1 + x.laps(d)/len(p.Moves)
	return p
}

// brim takes until the target refuses even the least.
func (x *mix) brim(d Dice) Passage {
	m := x.flow(d, engine.Fills)
	m.Args[0] = engine.Choice{Aim: engine.AimSqueeze}
	return Passage{Moves: []engine.Move{m}, Laps: 1 + d(2)*63, Ends: Brim}
}

// drain gives back in one order: half of a crowd, which can leave a checkerboard, or all of it.
func (x *mix) drain(d Dice) Passage {
	m := x.flow(d, engine.Drains, engine.Clears)
	m.Pick.Aim = oneOf(d, anyPick(d), engine.PickAlternate)
	if x.verbs[m.Verb].Flow != engine.Drains {
		return Passage{Moves: []engine.Move{m}, Laps: 1}
	}
	return Passage{Moves: []engine.Move{m}, Laps: x.laps(d) >> d(2), Ends: Refused}
}

// loop takes first and gives back last, so that it can go on for ever.
func (x *mix) loop(d Dice) Passage {
	moves := []engine.Move{x.flow(d, engine.Fills)}
	for range d(2) * d(4) {
		moves = append(moves, x.flow(d))
	}
	last := x.flow(d, oneOf(d, engine.Drains, engine.Drains, engine.Drains, engine.Clears), engine.Drains, engine.Clears)
	last.Pick.Aim = oneOf(d, engine.PickNewest, engine.PickOldest, last.Pick.Aim)
	return Passage{Moves: append(moves, last), Laps: x.laps(d)}
}
