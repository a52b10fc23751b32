package guide

import (
	"math"
	"slices"
	"time"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/generate"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A Run identifies one guided run, and says how long it may be.
type Run struct {
	Seed, Index uint64
	Family      Family
	Length      time.Duration // of its cycles, as Cost counts
	Trial       bool          // for Volume: make only a share of it, to see how long it takes
	MaxOps      int64         // if not 0, the steps that it may make, teardown included
	MinSteps    int           // an instance is dear, so a short run should go on for this long
	// Repeatable keeps out of the Knowledge whatever may differ from one process to the next.
	Repeatable bool
}

// A Guide is the machine.Source of one guided run at a time. It plays a plan of moves, and then a
// tail of mixed ones, which find out what the plan has done to the target.
type Guide struct {
	knowledge *Knowledge
	run       Run
	rand      rng.Rand
	capacity  uint64
	parent    script.Script // for Mutants

	verbs         []machine.Verb
	fills, drains int    // the plainest verb of each, or -1
	validates     int    // likewise
	mostSize      uint64 // of the first; 0 if it takes none

	plan      []machine.Move
	at        int    // in plan
	defined   uint64 // the definitions in plan
	doneInRow int
	workAt    [script.LongestCycle]uint64 // before each of the last moves
	steps     int64                       // made in loops
	work      uint64

	tail      generate.Swarm
	tailPlan  generate.Tail
	inTail    bool
	validated bool            // the last step was a check between two of the tail
	before    machine.Outcome // of the step before that check

	probed       uint64 // the size, in a probe
	observed     machine.Observation
	observations [numProbeSteps]machine.Observation
}

// rareCost is about what a collection takes, which Cost knows nothing of.
const rareCost = 3 * time.Millisecond

var (
	newest = machine.Choice{Aim: machine.PickNewest}
	oldest = machine.Choice{Aim: machine.PickOldest}
)

// Begin starts a run. It returns the constructor's arguments, and whether the machine should be thorough.
func (g *Guide) Begin(k *Knowledge, bounds *script.Bounds, run Run) (p script.Params, thorough bool) {
	*g = Guide{knowledge: k, run: run, rand: rng.New(run.Seed, run.Index|1<<61), plan: g.plan[:0], tail: g.tail}
	r, span := &g.rand, bounds[script.Capacity]
	for i, b := range bounds {
		p[i] = b.Wrap(r.Uint64())
	}
	p[script.Capacity] = span.Max
	switch roll := r.Intn(8); {
	case run.Family == Probes:
		return bounds.Clamp(script.Params{}), false
	case run.Family == Mutants:
		g.parent = g.anyKept()
		return g.parent.Params, r.OneIn(4)
	case run.Family == Volume: // a position that wraps may do no harm where the capacity divides its range
		p[script.Capacity] -= min(max(r.Below(span.Max/4), span.Step, 1), span.Max-1)
	case roll < 2, run.Family == Validated, run.Family == Rare:
		p[script.Capacity] = r.Spread(span.Min, span.Max)
	case roll == 2:
		if n, ok := k.threshold(r, span.Min, span.Max); ok {
			p[script.Capacity] = max(k.near(r, n), 1)
		}
	}
	p = bounds.Clamp(p)
	g.capacity = p[script.Capacity]
	return p, run.Family == Thresholds && r.OneIn(3)
}

// End takes in a run that has passed. It took so long, and made so many steps.
func (g *Guide) End(took time.Duration, steps int64) {
	if g.probed != 0 && g.at > len(g.plan) {
		g.noteProbe()
	}
	if g.run.Repeatable {
		took += time.Duration(g.tailPlan.Rare) * rareCost
	}
	g.knowledge.Schedule.spent(&g.run, took, Cost(steps, g.work), g.steps > 0)
}

// Next draws the next step.
func (g *Guide) Next(c *machine.Cursor, step *script.Step) bool {
	switch {
	case g.verbs == nil:
		g.start(c)
	case g.inTail:
		return g.nextInTail(c, step)
	case g.probed != 0:
		g.observations[g.at-1], g.observed = g.observed, machine.Observation{}
	}
	if g.doneInRow++; c.Last != machine.Done {
		g.doneInRow = 0
	}
	for g.work = c.Env.Work(); g.opsLeft(c) > 0; {
		if g.at++; g.at > len(g.plan) {
			return g.beginTail(c) && g.tail.Next(c, step)
		}
		g.workAt[g.at%len(g.workAt)] = g.work
		if c.Resolve(&g.plan[g.at-1], step); step.Op != script.Loop || step.Args[0] == 0 || g.fitLoop(c, step) {
			return true
		}
	}
	return false
}

func (g *Guide) opsLeft(c *machine.Cursor) int64 {
	if g.run.MaxOps == 0 {
		return math.MaxInt64
	}
	return g.run.MaxOps - g.steps - int64(c.Made+c.Machine.TeardownSteps())
}

// fitLoop lowers a loop's count to what the run can afford, and reports whether to make it. A cycle of which
// some step was refused or skipped is not the one that was planned.
func (g *Guide) fitLoop(c *machine.Cursor, loop *script.Step) bool {
	period, count := int64(loop.Args[0]), loop.Args[1]
	if g.run.Family != Volume {
		round := Cost(period, g.work-g.workAt[(g.at-int(period))%len(g.workAt)])
		count = min(count, uint64(g.run.Length/round))
	}
	// Each round may add a step to the teardown.
	if count = min(count, uint64(g.opsLeft(c)/(period+1))); count == 0 || int64(g.doneInRow) < period {
		return false
	}
	loop.Args[1], g.steps = count, g.steps+period*int64(count)
	return true
}

func (g *Guide) start(c *machine.Cursor) {
	// The search for leaks takes several times as long as a short run.
	g.verbs, c.Env.Brief = c.Verbs, g.run.Family != Thresholds || !g.rand.OneIn(8)
	g.fills, g.drains = generate.FirstVerb(c.Verbs, flows(machine.Fills)), generate.FirstVerb(c.Verbs, flows(machine.Drains))
	if g.fills >= 0 && takesAmount(&c.Verbs[g.fills]) {
		g.mostSize = c.Verbs[g.fills].Max[0]
	}
	g.validates = generate.FirstVerb(c.Verbs, func(v *machine.Verb) bool { return v.Op.Info().Validates })
	g.knowledge.Validates = g.validates >= 0
	g.knowledge.HasRare = slices.ContainsFunc(c.Verbs, func(v machine.Verb) bool { return v.Rare })
	switch g.run.Family {
	case Rare:
		g.planRare()
		return
	case Validated:
		g.tailPlan.Moves = int(g.rand.Spread(4, 255))
		return
	case Probes:
		if g.planProbe(c) {
			return
		}
	case Totals:
		g.planTotal()
	case Mutants:
		g.planMutant()
	case Cycles:
		g.planLongCycle()
	case Longest:
		g.planLongest()
	case Volume:
		g.planVolume()
	}
	g.planTail()
}

func (g *Guide) beginTail(c *machine.Cursor) bool {
	if g.inTail = g.tailPlan.Moves > 0; g.inTail {
		run := generate.Run{Seed: g.rand.Uint64()}
		if g.run.MaxOps > 0 {
			run.MaxOps = max(g.run.MaxOps-g.steps, 1)
		}
		g.tail.BeginTail(c, run, g.tailPlan)
	}
	return g.inTail
}

func (g *Guide) nextInTail(c *machine.Cursor, step *script.Step) bool {
	if g.run.Family != Validated || g.validates < 0 {
		return g.tail.Next(c, step)
	}
	if g.validated = !g.validated && c.Last != machine.Skipped; g.validated {
		g.before, *step = c.Last, script.Step{Op: g.verbs[g.validates].Op}
		return true
	}
	if g.before != machine.Skipped { // the tail goes by what came of its own step
		seen := *c
		seen.Last, g.before = g.before, machine.Skipped
		return g.tail.Next(&seen, step)
	}
	return g.tail.Next(c, step)
}

// add plans a move whose first argument, if it is an amount, is size.
func (g *Guide) add(verb int, pick machine.Choice, size uint64) {
	v := &g.verbs[verb]
	m := machine.Move{Verb: uint8(verb), Pick: pick}
	for i := range v.Op.NumArgs() {
		m.Args[i] = machine.Choice{Aim: machine.AimPlain}
		if i == 0 || v.Op.Info().Generic || v.Op.ArgKind(i) == script.Align {
			m.Args[i].N = g.rand.Spread(0, 64)
		}
	}
	if takesAmount(v) {
		m.Args[0] = machine.Choice{N: size}
	}
	if g.plan = append(g.plan, m); v.Op.Role() == script.Defines {
		g.defined++
	}
}

// addLoop plans count more rounds of the moves from an index on. A few are written out, so that the tail
// can use what they make.
func (g *Guide) addLoop(from int, count uint64) {
	const mostWrittenOut = 256
	cycle := g.plan[from:]
	if count > mostWrittenOut/uint64(len(cycle)) || slices.ContainsFunc(cycle, func(m machine.Move) bool { return m.Pick.Aim == machine.Exact }) {
		g.plan = append(g.plan, loopMove(len(cycle), count))
		return
	}
	for range count {
		for _, m := range cycle {
			if g.plan = append(g.plan, m); g.verbs[m.Verb].Op.Role() == script.Defines {
				g.defined++
			}
		}
	}
}

func loopMove(steps int, count uint64) machine.Move {
	return machine.Move{Op: script.Loop, Args: [script.MaxArgs]machine.Choice{{N: uint64(steps)}, {N: count}}}
}

func takesAmount(v *machine.Verb) bool {
	return v.Op.NumArgs() > 0 && !v.Op.Info().Generic && (v.Op.ArgKind(0) == script.Size || v.Op.ArgKind(0) == script.Count)
}

func flows(flow machine.Flow) func(*machine.Verb) bool {
	return func(v *machine.Verb) bool { return v.Flow == flow }
}

// anyVerb draws a verb that is wanted and quick, most often the plainest, or returns -1.
func (g *Guide) anyVerb(wanted func(*machine.Verb) bool) int {
	if i := g.rand.Intn(len(g.verbs)); !g.verbs[i].Slow && wanted(&g.verbs[i]) {
		return i
	}
	return generate.FirstVerb(g.verbs, wanted)
}
