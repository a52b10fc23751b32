package loops

import (
	"math/bits"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// An Action is one thing that a state machine may do next: a step, or a phase of them.
type Action struct {
	Name string
	Draw func(Draws) Loop
}

// A mix is the steps and numbers that one run draws from, as in swarm testing.
type mix struct {
	verbs  []machine.Verb
	depth  int
	heavy  bool
	chosen []int // verbs, each as often as its weight in this run
	aims   []machine.Aim
	picks  []machine.Aim
	scale  int // the bits in a first argument, at most
	drop   int // and the bits that it stays below its Max
	nudges int // one number in 1<<nudges is nudged; 0 for never
	zeros  bool
	reused []machine.Choice // the few first arguments that most moves use, so that sizes recur
}

// DrawActions draws a run's mix, and returns the actions that it has. A common action is listed
// several times, since engines choose evenly. verbs is not empty.
func DrawActions(d Draws, plan Plan, verbs []machine.Verb) []Action {
	x := &mix{verbs: verbs, depth: plan.Depth, heavy: plan.Heavy}
	x.drawVerbs(d)
	x.drawNumbers(d)
	var actions []Action
	for _, verb := range x.chosen {
		name := verbs[verb].Op.String()
		if verbs[verb].Label != "" {
			name += " " + verbs[verb].Label
		}
		actions = append(actions, Action{name, func(d Draws) Loop { return x.step(d, verb) }})
	}
	for _, phase := range []Action{{"fill", x.fill}, {"drain", x.drain}, {"loop", x.cycle}, {"top up", x.fillCompletely}} {
		if d(3) == 2 || x.depth > 0 && phase.Name != "top up" && d(4) > 0 {
			actions = append(actions, phase)
		}
	}
	return actions
}

func (x *mix) drawVerbs(d Draws) {
	slowSteps := x.depth == 0 && d.rarely(4)
	fills := false
	for i, v := range x.verbs {
		var copies int
		switch {
		case v.Slow && !slowSteps, v.Rare && !d.rarely(2), v.Flow == machine.Clears && x.depth > 0:
		case v.Slow:
			copies = 1
		case v.Weight < 25:
			copies = d(3) / 2
		default:
			copies = (d(4)*min(v.Weight, 200) + 59) / 60
		}
		fills = fills || copies > 0 && v.Flow == machine.Fills
		for range copies {
			x.chosen = append(x.chosen, i)
		}
	}
	if !fills {
		filler := max(x.verbOfFlow(d, machine.Fills), 0)
		x.chosen = append([]int{filler, filler}, x.chosen...)
	}
}

func (x *mix) drawNumbers(d Draws) {
	x.aims = []machine.Aim{oneOf(d, machine.AimPlain, machine.AimPlain, machine.AimPower, machine.AimClass)}
	x.picks = []machine.Aim{anyPick(d)}
	if d(4) > 0 {
		x.picks = append(x.picks, anyPick(d), machine.PickAny)
	}
	x.nudges = d(4)
	if x.depth > 0 { // small numbers, so that very many things fit
		x.scale = 1 + d(7)
		return
	}
	x.aims = append(x.aims, x.aims[0])
	for range d(6) {
		x.aims = append(x.aims, 1+machine.Aim(d.below(int(machine.NumAims-1))))
	}
	if x.scale = 3 + d(10); d(2) == 1 {
		x.scale, x.drop = 64, d(8)
	}
	if x.heavy {
		x.scale, x.drop = 64, 0
		x.aims = append(x.aims, machine.AimShare, machine.AimShare)
	}
	x.zeros = d(3) == 2
	if d(2) == 1 {
		x.reused = make([]machine.Choice, 1+d(3))
		for i := range x.reused {
			x.reused[i] = x.size(d, x.verbs[x.chosen[0]].Max[0])
		}
	}
}

func anyPick(d Draws) machine.Aim { return 1 + machine.Aim(d.below(int(machine.NumPicks-1))) }

// verbOfFlow draws a verb of one flow, from the mix if it has one, or returns -1.
func (x *mix) verbOfFlow(d Draws, flow machine.Flow) int {
	var found []int
	for _, i := range x.chosen {
		if x.verbs[i].Flow == flow && !x.verbs[i].Slow {
			found = append(found, i)
		}
	}
	for i := 0; i < len(x.verbs) && found == nil; i++ {
		if x.verbs[i].Flow == flow && !x.verbs[i].Slow {
			return i
		}
	}
	if found == nil {
		return -1
	}
	return oneOf(d, found...)
}

// flow draws a move of the first of some flows that the target has, or else any move.
func (x *mix) flow(d Draws, flows ...machine.Flow) machine.Move {
	for _, flow := range flows {
		if verb := x.verbOfFlow(d, flow); verb >= 0 {
			return x.move(d, verb)
		}
	}
	return x.move(d, oneOf(d, x.chosen...))
}

func (x *mix) move(d Draws, verb int) machine.Move {
	v := &x.verbs[verb]
	m := machine.Move{Verb: uint8(verb), Pick: machine.Choice{Aim: machine.PickNewest}}
	if v.Op.Role() == script.Uses {
		m.Pick = machine.Choice{Aim: oneOf(d, x.picks...), N: d.bits(8)}
	}
	for i := range v.Op.NumArgs() {
		switch {
		case i > 0:
			m.Args[i] = machine.Choice{Aim: machine.AimPlain, N: d.spread(0, v.Max[i])}
		case x.reused != nil && !v.Slow && d(8) < 7:
			m.Args[i] = oneOf(d, x.reused...)
		default:
			m.Args[i] = x.size(d, v.Max[i])
		}
	}
	return m
}

// size draws a first argument, which is the size in most steps.
func (x *mix) size(d Draws, most uint64) machine.Choice {
	if x.zeros && d.rarely(3) {
		return machine.Choice{Aim: machine.AimPlain}
	}
	c := machine.Choice{Aim: oneOf(d, x.aims...)}
	if x.nudges > 0 && d.rarely(x.nudges) {
		if c.Nudge = uint8(1 + d(2)); d(2) == 1 {
			c.Nudge = uint8(d.below(machine.NumNudges))
		}
	}
	if c.Aim > machine.AimClass {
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
func (x *mix) step(d Draws, verb int) Loop {
	p := Loop{Moves: []machine.Move{x.move(d, verb)}, Iterations: 1}
	if d.rarely(3) {
		p.Iterations = int(d.spread(2, 15))
	}
	return p
}

func (x *mix) iterations(d Draws) int {
	if x.depth > 0 && d(4) > 0 {
		return x.depth
	}
	return int(d.spread(2, 127))
}

// fill takes until the target refuses.
func (x *mix) fill(d Draws) Loop {
	p := Loop{Until: UntilRefused}
	for range 1 + d(3) {
		p.Moves = append(p.Moves, x.flow(d, machine.Fills))
	}
	p.Iterations = 1 + x.iterations(d)/len(p.Moves)
	return p
}

// fillCompletely takes until the target refuses even the least.
func (x *mix) fillCompletely(d Draws) Loop {
	m := x.flow(d, machine.Fills)
	m.Args[0] = machine.Choice{Aim: machine.AimHalfRefused}
	return Loop{Moves: []machine.Move{m}, Iterations: 1 + d(2)*63, Until: UntilFull}
}

// drain gives back in one order: half of what is live, which can leave a checkerboard, or all of it.
func (x *mix) drain(d Draws) Loop {
	m := x.flow(d, machine.Drains, machine.Clears)
	m.Pick.Aim = oneOf(d, anyPick(d), machine.PickAlternate)
	if x.verbs[m.Verb].Flow != machine.Drains {
		return Loop{Moves: []machine.Move{m}, Iterations: 1}
	}
	return Loop{Moves: []machine.Move{m}, Iterations: x.iterations(d) >> d(2), Until: UntilRefused}
}

// cycle takes first and gives back last, so that it can go on for ever.
func (x *mix) cycle(d Draws) Loop {
	moves := []machine.Move{x.flow(d, machine.Fills)}
	for range d(2) * d(4) {
		moves = append(moves, x.flow(d))
	}
	last := x.flow(d, oneOf(d, machine.Drains, machine.Drains, machine.Drains, machine.Clears), machine.Drains, machine.Clears)
	last.Pick.Aim = oneOf(d, machine.PickNewest, machine.PickOldest, last.Pick.Aim)
	return Loop{Moves: append(moves, last), Iterations: x.iterations(d)}
}
