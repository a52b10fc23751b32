package blocks

import (
	"fmt"

	"github.com/allocheck/allocheck/internal/base/sat"
	"github.com/allocheck/allocheck/internal/kinds/action"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A blockMachine is one instance of an allocator, and what it should hold.
type blockMachine struct {
	target *target
	p      *Promises
	verbs  []machine.Verb
	small  smallValues
	roster
	layout   layout
	freed    []slot // since the last request, if they may be freed again
	recovery recovery
	state
}

// state is the part of a machine that starts from nothing with each instance.
type state struct {
	instance
	env      *machine.Env
	capacity uint64 // the most that the live sizes may sum to, with Bounded
	slack    uint64 // padding that any block may need for Align

	liveBytes uint64 // the sum of the live sizes
	leaked    uint64 // real memory that Realloc has left behind, where there is no Free
	vague     bool   // the promises do not say where the holes are, so Fit waits until it is empty
	unordered bool   // a race has made blocks whose order nobody knows, so none can be freed
	salts     uint32
	credit    uint64 // towards the next sweep
	sweepCost uint64
	hints     hints
	winding   windStage
	closed    bool
	poisoned  bool // goroutines may still be inside the target
}

func (m *blockMachine) begin(env *machine.Env, in instance, capacity uint64) {
	m.state = state{instance: in, env: env, capacity: capacity}
	if in.region {
		m.capacity = in.size
	}
	if m.p.Granule%m.p.Align != 0 || (in.base+m.p.Overhead)%m.p.Align != 0 {
		m.slack = m.p.Align - 1
	}
	m.clearRoster()
	m.layout.begin(in.size, in.mapped, m.p.Fit == BestFit)
	m.freed = m.freed[:0]
	m.recovery.begin(m.p.Recovers)
	m.listVerbs()
	if env.Picture != nil && in.region {
		env.Picture.Region(in.size)
	}
	if env.Picture != nil && in.mapped && !m.heap {
		env.Picture.Offsets(in.base)
	}
}

// Apply makes one step.
func (m *blockMachine) Apply(s *script.Step) (outcome machine.Outcome, v *machine.Violation) {
	if m.closed {
		return machine.Skipped, nil
	}
	switch s.Op {
	case blockdef.Alloc:
		outcome, v = m.alloc(s.Name, s.Args[0], 0)
	case blockdef.Aligned:
		if align := s.Args[1]; m.canAlign && align != 0 && align&(align-1) == 0 && align <= m.p.MaxAlign {
			outcome, v = m.alloc(s.Name, s.Args[0], align)
		}
	case blockdef.Realloc:
		outcome, v = m.realloc(m.named(s.Name), s.Args[0])
	case blockdef.Free:
		outcome, v = m.free(m.named(s.Name))
	case blockdef.Refree:
		outcome, v = m.refree(m.named(s.Name))
	case blockdef.Reset:
		outcome, v = m.resetAll()
	case commondef.Validate:
		outcome, v = m.validateAll()
	case commondef.Action:
		outcome, v = m.act(action.Find(m.extra, s.Label), s.Args[0])
	case commondef.Race:
		outcome, v = m.race(s.Args[0], s.Args[1], s.Args[2])
	case commondef.Close:
		return m.closeAll()
	}
	if v == nil && outcome != machine.Skipped && m.contents {
		v = m.sweepIfDue()
	}
	return outcome, v
}

// soft returns v, or nil if its rule is ignored. It is for rules after which the run can go on.
func (m *blockMachine) soft(v *machine.Violation) *machine.Violation {
	if m.env.Ignores(v.Rule) {
		return nil
	}
	return v
}

// allows reports whether the promises and the limit on real memory admit a request.
func (m *blockMachine) allows(size uint64) bool {
	switch {
	case size == 0:
		return !m.p.NoZeroSize
	case size > m.p.MaxSize:
	case !m.contents || m.target.anyMemory || m.p.Bounded && size > m.capacity:
		return true
	case sat.Add(m.liveBytes+m.leaked, size) <= mostMemory:
		return true
	}
	m.env.Count(counterTooBig, 1)
	return false
}

func (m *blockMachine) newSlot() slot {
	s := m.take()
	if int(s) == len(m.blocks)-1 {
		m.reserve(len(m.blocks))
		m.layout.reserve(len(m.blocks))
	}
	return s
}

func (m *blockMachine) dropSlot(s slot) {
	m.forget(s)
	m.giveBack(s)
}

// forgetFreed ends the time in which the freed blocks may be freed again.
func (m *blockMachine) forgetFreed() {
	for _, s := range m.freed {
		m.dropSlot(s)
	}
	m.freed = m.freed[:0]
}

// emptied is called when the last block has gone.
func (m *blockMachine) emptied() {
	m.vague, m.unordered = false, false
	m.env.Count(counterEmptied, 1)
}

// describe names a block and its bytes, as messages do.
func (m *blockMachine) describe(s slot, start, end uint64) string {
	name := m.blocks[s].name.String()
	if m.blocks[s].name == 0 {
		name = "a block of the race"
	}
	return name + " " + m.span(start, end)
}

func (m *blockMachine) describePlaced(s slot) string {
	return m.describe(s, m.layout.places[s].start, m.layout.places[s].end)
}

func (m *blockMachine) span(start, end uint64) string {
	return "[" + m.position(start) + ", " + m.position(end) + ")"
}

// position prints an address as the user thinks of it: a Heap's from the start of its Memory, and
// a range's as Offset returned it.
func (m *blockMachine) position(at uint64) string {
	switch {
	case !m.mapped:
		return fmt.Sprintf("%#x", at)
	case m.heap:
		return fmt.Sprint(int64(at))
	}
	return fmt.Sprint(at + m.base)
}

func (m *blockMachine) note(text string) {
	if m.env.Picture != nil {
		m.env.Picture.Note(text)
	}
}

func bytesOf(n uint64) string {
	if n == 1 {
		return "1 byte"
	}
	return fmt.Sprint(n, " bytes")
}
