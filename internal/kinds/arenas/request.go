package arenas

import (
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/internal/base/addr"
	"github.com/allocheck/allocheck/internal/kinds/arenas/arenadef"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

const (
	absurdSize = 1 << 30 // any request for more must be refused
	mostMemory = 4 << 20 // the most that the machine takes from an arena with no limit
)

// A request is a step that asks for a block.
type request struct {
	script.Step
	count int
	size  uint64 // in bytes; MaxUint64 if the count is negative or the product overflows
	align uint64
	typed bool // the values hold pointers
}

// unitOf returns the size of one of the values that op counts.
func unitOf(op script.Op) uint64 {
	switch op {
	case arenadef.Words:
		return 8
	case arenadef.Triples:
		return 3
	case arenadef.Cells:
		return cellSize
	case arenadef.Node:
		return nodeSize
	}
	return 1
}

// parse reports false for a step that this machine, or this word size, cannot make.
func (m *arenaMachine) parse(s script.Step) (request, bool) {
	r := request{Step: s, count: int(s.Args[0]), align: word}
	switch s.Op {
	case blockdef.Aligned:
		r.align = s.Args[1]
	case arenadef.Cells:
		r.align, r.typed = cellAlign, true
	case arenadef.Node:
		r.count, r.align, r.typed = 1, cellAlign, true
	}
	high, size := bits.Mul64(uint64(r.count), unitOf(s.Op))
	if r.size = size; high != 0 || r.count < 0 {
		r.size = math.MaxUint64
	}
	switch {
	case s.Op != arenadef.Node && uint64(r.count) != s.Args[0], bits.OnesCount64(r.align) != 1, r.align > maxAlign:
		return r, false
	case m.variant == Limited: // padding would make its refusals depend on addresses, so a seed would not repeat
		return r, r.align <= word
	}
	return r, m.variant == Buffered || r.size > absurdSize || m.bytes+r.size <= mostMemory
}

// call makes a request, and returns the block and the count of things in it.
func (m *arenaMachine) call(r *request) (block, int, error) {
	switch r.Op {
	case blockdef.Alloc:
		return withoutPointers(m.arena.Alloc(r.count))
	case blockdef.Aligned:
		return withoutPointers(m.arena.AllocAligned(r.count, int(r.align)))
	case arenadef.Words:
		return withoutPointers(m.arena.Words(r.count))
	case arenadef.Triples:
		return withoutPointers(m.arena.Triples(r.count))
	case arenadef.Cells:
		cells, err := m.arena.Cells(r.count)
		return block{memory: bytesOf(cells), cells: cells}, len(cells), err
	}
	node, err := m.arena.Node()
	if err != nil {
		return block{}, 0, err
	}
	return block{memory: bytesOfNode(node), cells: node.Cells[:]}, 1, nil
}

func withoutPointers[T any](s []T, err error) (block, int, error) {
	return block{memory: bytesOf(s)}, len(s), err
}

func (m *arenaMachine) request(s script.Step) (machine.Outcome, *machine.Violation) {
	r, ok := m.parse(s)
	if !ok {
		return machine.Skipped, nil
	}
	if r.size > absurdSize {
		m.env.Count(counterAbsurd, 1)
	}
	m.lastCount = s.Args[0]
	b, count, err := m.call(&r)
	if err != nil {
		return machine.Refused, m.judgeRefusal(&r, err)
	}
	switch b.name = s.Name; {
	case r.size > absurdSize, m.variant != Growing && m.bytes+r.size > m.capacity:
		return machine.Done, blockdef.RuleBounds.Broke("a request for %d times %d bytes was granted, with %d live", r.count, unitOf(r.Op), m.bytes)
	case count != r.count:
		return machine.Done, blockdef.RuleShort.Broke("%v has a length of %d, and not %d", b.name, count, r.count)
	case r.size == 0:
		return machine.Done, nil
	}
	if v := m.judgeGrant(&r, &b); v != nil {
		return machine.Done, v
	}
	m.addBlock(&r, b)
	return machine.Done, nil
}

func (m *arenaMachine) judgeRefusal(r *request, err error) *machine.Violation {
	m.note("refused")
	full := errors.Is(err, allocators.ErrNoSpace)
	if full {
		m.refusals++
		m.env.Count(counterRefused, 1)
	}
	switch now := m.arena.Stats(); {
	case now.Used != m.stats.Used, now.Capacity != m.stats.Capacity:
		return arenadef.RuleConsumed.Broke("a refused request took the arena from %d bytes used of %d to %d of %d",
			m.stats.Used, m.stats.Capacity, now.Used, now.Capacity)
	case m.mustGrant(r):
		return blockdef.RuleRefusal.Broke("%d bytes were refused, with %d live: %v", r.size, m.bytes, err)
	case full && r.count >= 0, r.size > absurdSize && errors.Is(err, allocators.ErrSize):
		return nil
	}
	return commondef.RuleModel.Broke("the wrong error for a count of %d: %v", r.count, err)
}

// mustGrant reports whether there is room for certain. The size of a chunk for values with pointers
// is not promised, so over a buffer nothing is certain while one of those is live.
func (m *arenaMachine) mustGrant(r *request) bool {
	switch {
	case r.size > absurdSize:
		return false
	case r.size == 0, m.variant == Growing:
		return true
	case m.variant == Buffered:
		trial := m.model
		_, err := trial.AllocAligned(r.size, r.align)
		return m.typed == 0 && err == nil
	case len(m.blocks) == 0:
		return r.size <= m.capacity/word*word
	}
	return r.size <= (m.capacity-m.stats.Capacity)/word*word
}

func (m *arenaMachine) judgeGrant(r *request, b *block) *machine.Violation {
	at, align := addr.Of(b.memory), r.align
	if !r.typed {
		align = max(align, word)
	}
	if at%align != 0 {
		if v := m.env.UnlessIgnored(blockdef.RuleAlignment.Broke("%v lies %d bytes past a multiple of %d", b.name, at%align, align)); v != nil {
			return v.Blaming(b.name)
		}
	}
	if !allOf(b.memory, 0) {
		for i := range m.blocks {
			if other := &m.blocks[i]; b.overlaps(other) {
				return blockdef.RuleOverlap.Broke("%v runs into %v", b.name, other.name).Blaming(b.name, other.name)
			}
		}
		return blockdef.RuleZeroed.Broke("%v is not zero", b.name).Blaming(b.name)
	}
	if m.variant != Buffered || r.typed {
		return nil
	}
	offset := at - m.model.Base
	if picture := m.env.Picture; picture != nil {
		picture.Note(fmt.Sprint("at ", int64(offset)))
		picture.Place(b.name, offset, offset+r.size)
	}
	switch want, err := m.model.AllocAligned(r.size, r.align); {
	case err != nil:
		return blockdef.RuleBounds.Broke("%v was granted, and the buffer has no room for it", b.name).Blaming(b.name)
	case at != want:
		return commondef.RuleModel.Broke("%v is at %d, and the model has it at %d", b.name, int64(offset), want-m.model.Base).Blaming(b.name)
	}
	return nil
}

func (m *arenaMachine) addBlock(r *request, b block) {
	b.fill()
	m.blocks = append(m.blocks, b)
	m.allocs++
	m.bytes += r.size
	if r.typed {
		m.typed++
		m.uncollected = true
	}
	m.padded = m.padded || r.align > word && m.variant != Buffered
	m.env.AddWork(r.size)
	m.env.Count(counterGranted, 1)
	m.env.Peak(counterLive, len(m.blocks))
}
