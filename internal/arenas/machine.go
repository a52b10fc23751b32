package arenas

import (
	"bytes"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/internal/addr"
	"github.com/allocheck/allocheck/internal/engine"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/model"
)

const (
	word     = 8
	maxAlign = 4096
)

// A machine is one arena, and what it should hold.
type machine struct {
	env      *engine.Env
	arena    Arena
	variant  Variant
	capacity uint64
	model    model.Arena // of the buffer, by address

	tally
	blocks []block // oldest first
	marks  []*mark // those that are good, oldest first
	stale  *mark   // the last to go bad
	byName map[script.Name]*mark
	owed   []script.Name // releases, oldest first
	ran    []script.Name // releases, in this step
	panics int           // of those

	stats            allocators.Stats // after the last step
	allocs, refusals uint64
	lastCount        uint64
	uncollected      bool // pointers have been stored since the last collection
	padded           bool // the statistics depend on where the Go heap put a chunk
	wound            int
	closed           bool
}

// A tally sums the live blocks.
type tally struct {
	bytes uint64
	typed int // blocks with pointers
}

// newBuffer returns dirty memory, which starts on a word only if the capacity is whole words.
func (m *machine) newBuffer() []byte {
	memory := bytes.Repeat([]byte{0xdb}, int(m.capacity)+maxAlign+word)
	buffer := memory[-addr.Of(memory)%maxAlign+m.capacity%word:][:m.capacity]
	skip := -addr.Of(buffer) % word
	m.model = model.Arena{Base: addr.Of(buffer) + skip, Capacity: (m.capacity - skip) / word * word}
	if m.env.Sketch != nil {
		m.env.Sketch.Region(m.model.Capacity)
	}
	return buffer
}

// Apply makes one step.
func (m *machine) Apply(next *script.Step) (engine.Outcome, *engine.Violation) {
	s := *next
	if m.closed {
		return engine.Skipped, nil
	}
	outcome, v := m.step(s)
	switch {
	case v != nil, outcome == engine.Skipped, m.closed:
		return outcome, v
	case len(m.ran) > 0:
		return outcome, engine.RuleRelease.Broke("%v was released before its time", m.ran[0])
	}
	return outcome, m.checkStats()
}

func (m *machine) step(s script.Step) (engine.Outcome, *engine.Violation) {
	switch s.Op {
	case script.Alloc, script.Aligned, script.Words, script.Triples, script.Cells, script.Node:
		return m.request(s)
	case script.Mark:
		m.mark(s.Name)
	case script.Rewind:
		return m.rewind(m.byName[s.Name])
	case script.Autorelease:
		m.autorelease(s.Name, s.Args[0]%2 == 1)
	case script.Collect:
		return m.collect()
	case script.Reset:
		return engine.Done, m.reset()
	case script.Close:
		return engine.Done, m.close()
	case script.Validate:
		m.env.Spend(m.stats.Free / word)
		if err := m.arena.Validate(); err != nil {
			return engine.Done, engine.RuleValidate.Broke("%v", err)
		}
	case script.Action:
		if s.Label != trimLabel {
			return engine.Skipped, nil
		}
		m.arena.Trim()
	default:
		return engine.Skipped, nil
	}
	return engine.Done, nil
}

// checkStats judges the statistics, and keeps them for the next step to compare with.
func (m *machine) checkStats() *engine.Violation {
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
		return engine.RuleBounds.Broke("it holds %d bytes, and may hold %d", got.Capacity, m.capacity)
	case got != want:
		return engine.RuleModel.Broke("the statistics are %+v, and should be %+v", got, want)
	case got.Used < m.bytes, got.LargestHole > got.Free, got.LargestHole*uint64(got.Holes) < got.Free:
		return engine.RuleModel.Broke("the statistics are %+v, with %d bytes in live blocks", got, m.bytes)
	}
	return nil
}

// Audit reads every live block.
func (m *machine) Audit() *engine.Violation { return checkAll(m.blocks) }

// Wind resets, so that Validate sees every byte, and closes. In some runs the releases are left to Close.
func (m *machine) Wind() (script.Step, bool) {
	ending := [...]script.Op{script.Reset, script.Validate, script.Close}
	switch {
	case m.closed:
		return script.Step{}, false
	case m.wound == 0 && len(m.owed)%2 == 1:
		m.wound++
	}
	m.wound++
	return script.Step{Op: ending[m.wound-1]}, true
}

func (m *machine) Owed() int { return 3 }

// Abort leaves the arena to the collector.
func (m *machine) Abort() { m.closed = true }

func (m *machine) note(text string) {
	if m.env.Sketch != nil {
		m.env.Sketch.Note(text)
	}
}
