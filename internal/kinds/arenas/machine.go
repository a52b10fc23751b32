package arenas

import (
	"bytes"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/internal/base/addr"
	"github.com/allocheck/allocheck/internal/kinds/arenas/arenadef"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/model"
)

const (
	word     = 8 // blocks without pointers are aligned to this, and take a multiple of it
	maxAlign = 4096
)

// An arenaMachine is one arena, and what it should hold.
type arenaMachine struct {
	env      *machine.Env
	arena    Arena
	variant  Variant
	capacity uint64
	model    model.Arena // of the buffer, by address

	liveTotals
	blocks  []block // oldest first
	marks   []*mark // those that are valid, oldest first
	stale   *mark   // the last to become invalid
	byName  map[script.Name]*mark
	pending []script.Name // the releases that have yet to run, oldest first
	ran     []script.Name // the releases that have run in this step
	panics  int           // how many of those panicked

	stats            allocators.Stats // after the last step
	allocs, refusals uint64
	lastCount        uint64 // of the last request
	uncollected      bool   // pointers have been stored since the last collection
	padded           bool   // the statistics depend on where the Go heap put a chunk
	teardownAt       int    // index of the next teardown step
	closed           bool
}

// liveTotals are sums over the live blocks.
type liveTotals struct {
	bytes uint64
	typed int // blocks with pointers
}

// newBuffer returns memory that is not zero, and sets the model up for it. It starts on a word only if
// the capacity is whole words, so that some runs have an arena align its buffer.
func (m *arenaMachine) newBuffer() []byte {
	memory := bytes.Repeat([]byte{0xdb}, int(m.capacity)+maxAlign+word)
	buffer := memory[-addr.Of(memory)%maxAlign+m.capacity%word:][:m.capacity]
	skip := -addr.Of(buffer) % word
	m.model = model.Arena{Base: addr.Of(buffer) + skip, Capacity: (m.capacity - skip) / word * word}
	if m.env.Picture != nil {
		m.env.Picture.Region(m.model.Capacity)
	}
	return buffer
}

// Apply makes one step.
func (m *arenaMachine) Apply(next *script.Step) (machine.Outcome, *machine.Violation) {
	s := *next
	if m.closed {
		return machine.Skipped, nil
	}
	outcome, v := m.step(s)
	switch {
	case v != nil, outcome == machine.Skipped, m.closed:
		return outcome, v
	case len(m.ran) > 0:
		return outcome, arenadef.RuleRelease.Broke("%v was released before its time", m.ran[0])
	}
	return outcome, m.checkStats()
}

func (m *arenaMachine) step(s script.Step) (machine.Outcome, *machine.Violation) {
	switch s.Op {
	case blockdef.Alloc, blockdef.Aligned, arenadef.Words, arenadef.Triples, arenadef.Cells, arenadef.Node:
		return m.request(s)
	case arenadef.Mark:
		m.mark(s.Name)
	case arenadef.Rewind:
		return m.rewind(m.byName[s.Name])
	case arenadef.Autorelease:
		m.autorelease(s.Name, s.Args[0]%2 == 1)
	case commondef.Collect:
		return m.collect()
	case blockdef.Reset:
		return machine.Done, m.reset()
	case commondef.Close:
		return machine.Done, m.close()
	case commondef.Validate:
		m.env.AddWork(m.stats.Free / word)
		if err := m.arena.Validate(); err != nil {
			return machine.Done, commondef.RuleValidate.Broke("%v", err)
		}
	case commondef.Action:
		if s.Label != trimLabel {
			return machine.Skipped, nil
		}
		m.arena.Trim()
	default:
		return machine.Skipped, nil
	}
	return machine.Done, nil
}

// checkStats judges the statistics, and keeps them for the next step to compare with.
func (m *arenaMachine) checkStats() *machine.Violation {
	got := m.arena.Stats()
	want := got
	want.Blocks, want.Allocs, want.Refusals, want.Frees, want.Reallocs = len(m.blocks), m.allocs, m.refusals, 0, 0
	want.Peak, want.Capacity = max(m.stats.Peak, got.Used), got.Used+got.Free
	if m.variant == Buffered && m.typed == 0 {
		exact := m.model.Stats()
		want.Used, want.Free, want.Holes, want.LargestHole = exact.Used, exact.Free, exact.Holes, exact.LargestHole
	}
	m.stats = got
	switch {
	case m.variant != Growing && got.Capacity > m.capacity:
		return blockdef.RuleBounds.Broke("it holds %d bytes, and may hold %d", got.Capacity, m.capacity)
	case got != want:
		return commondef.RuleModel.Broke("the statistics are %+v, and should be %+v", got, want)
	case got.Used < m.bytes, got.LargestHole > got.Free, got.LargestHole*uint64(got.Holes) < got.Free:
		return commondef.RuleModel.Broke("the statistics are %+v, with %d bytes in live blocks", got, m.bytes)
	}
	return nil
}

// Audit reads every live block.
func (m *arenaMachine) Audit() *machine.Violation { return checkContents(m.blocks) }

// NextTeardownStep resets, so that Validate sees every byte, validates and closes. With an odd number of
// pending releases it leaves the reset out, so that Close has to run them.
func (m *arenaMachine) NextTeardownStep() (script.Step, bool) {
	teardown := [...]script.Op{blockdef.Reset, commondef.Validate, commondef.Close}
	switch {
	case m.closed:
		return script.Step{}, false
	case m.teardownAt == 0 && len(m.pending)%2 == 1:
		m.teardownAt++
	}
	m.teardownAt++
	return script.Step{Op: teardown[m.teardownAt-1]}, true
}

func (m *arenaMachine) TeardownSteps() int { return 3 }

// Abort leaves the arena to the collector.
func (m *arenaMachine) Abort() { m.closed = true }

func (m *arenaMachine) note(text string) {
	if m.env.Picture != nil {
		m.env.Picture.Note(text)
	}
}
