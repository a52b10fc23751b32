package main

import (
	"bytes"
	"cmp"
	"errors"
	"math/bits"
	"slices"

	"pgregory.net/rapid"

	"github.com/allocheck/allocheck/internal/defect"
	"github.com/allocheck/allocheck/props"
)

var errRefused = errors.New("refused")

type allocatorTest struct {
	allocator
	promises props.Promises
	sizes    *rapid.Generator[uint64]
	live     []block // oldest first
	fills    byte
	calls    *int
}

func must(t *rapid.T, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func plainAllocator(t *rapid.T, d *defect.Allocator, calls *int) {
	p := d.Promises
	granule, least := max(p.Granule, 1), cmp.Or(p.MinCapacity, min(256, cmp.Or(p.MaxCapacity, 256)))
	capacity := granule * rapid.Uint64Range((least+granule-1)/granule, cmp.Or(p.MaxCapacity, max(least, 1<<20))/granule).Draw(t, "capacity")
	m := &allocatorTest{promises: p, calls: calls}
	if d.Heap != nil {
		h, err := d.Heap(int(capacity))
		must(t, err)
		m.allocator = fromHeap(t, h)
	} else {
		r, err := d.Ranges(capacity)
		must(t, err)
		m.allocator = fromRanges(r, capacity, p.Bounded)
	}
	largest := cmp.Or(p.MaxSize, 1<<20)
	if p.Bounded {
		largest = cmp.Or(p.MaxSize, capacity+1)
	}
	m.sizes = rapid.Uint64Range(1, largest)

	first := m.largestFree(t, min(largest, capacity))
	t.Repeat(m.actions())
	for len(m.live) > 0 && m.free != nil {
		m.release(t, m.order(0))
	}
	if first > 0 {
		*calls += 3 // this one, and the two that found the size
		if _, err := m.alloc(first, 0); err != nil {
			t.Fatal("empty again, it refuses what it granted when new")
		}
	} else if m.close != nil {
		*calls++
		must(t, m.close())
	}
}

// largestFree finds about the largest block of a new allocator that promises to recover, or 0.
func (m *allocatorTest) largestFree(t *rapid.T, size uint64) uint64 {
	for ; m.promises.Recovers && m.free != nil && size > 0; size -= size/16 + 1 {
		if b, err := m.alloc(size, 0); err == nil {
			must(t, m.free(b))
			return size
		}
	}
	return 0
}

func (m *allocatorTest) actions() map[string]func(*rapid.T) {
	actions := map[string]func(*rapid.T){"alloc": func(t *rapid.T) { m.allocate(t, m.alloc, 0) }}
	if m.aligned != nil {
		shifts := rapid.IntRange(0, bits.Len64(cmp.Or(m.promises.MaxAlign, 4096))-1)
		actions["aligned"] = func(t *rapid.T) { m.allocate(t, m.aligned, 1<<shifts.Draw(t, "shift")) }
	}
	if m.free != nil {
		actions["free"] = func(t *rapid.T) { m.release(t, m.pick(t)) }
	}
	if m.realloc != nil {
		actions["realloc"] = m.resize
	}
	if m.reset != nil {
		actions["reset"] = func(*rapid.T) { *m.calls++; m.reset(); m.live = nil }
	}
	for _, extra := range m.extra {
		actions[extra.Name] = func(t *rapid.T) {
			size := m.sizes.Draw(t, "arg")
			*m.calls++
			if must(t, extra.Run(size)); extra.Resets {
				m.live = nil
			}
		}
	}
	if m.validate != nil {
		actions[""] = func(t *rapid.T) { must(t, m.validate()) }
	}
	return actions
}

func (m *allocatorTest) pick(t *rapid.T) int {
	if len(m.live) == 0 {
		t.Skip("nothing is live")
	}
	return m.order(rapid.IntRange(0, len(m.live)-1).Draw(t, "block"))
}

// order returns i, unless FreeOrder requires another block.
func (m *allocatorTest) order(i int) int {
	return map[props.Order]int{props.AnyOrder: i, props.OldestFirst: 0, props.NewestFirst: len(m.live) - 1}[m.promises.FreeOrder]
}

func (m *allocatorTest) allocate(t *rapid.T, alloc func(size, align uint64) (block, error), align uint64) {
	size := m.sizes.Draw(t, "size")
	if m.promises.MaxBlocks > 0 && len(m.live) == m.promises.MaxBlocks {
		return
	}
	*m.calls++
	b, err := alloc(size, align)
	if m.refused(t, err) {
		return
	}
	if m.promises.Zeroed && b.memory != nil && !filled(b.memory[:size], 0) {
		t.Fatal("the block is not zeroed")
	}
	b.align = align
	m.live = append(m.live, m.checkAndFill(t, b, -1))
}

func (m *allocatorTest) resize(t *rapid.T) {
	i, size := m.pick(t), m.sizes.Draw(t, "size")
	old := m.live[i]
	*m.calls++
	b, err := m.realloc(old, size)
	if m.refused(t, err) {
		return
	}
	if b.memory != nil && !filled(b.memory[:min(old.size, size)], old.fill) {
		t.Fatal("realloc lost the contents")
	}
	if m.promises.ReallocKeepsAlign {
		b.align = old.align
	}
	m.live[i] = m.checkAndFill(t, b, i)
}

func (m *allocatorTest) refused(t *rapid.T, err error) bool {
	if !m.promises.Bounded {
		must(t, err)
	}
	return err != nil
}

// checkAndFill checks a new block against all live ones but the one that it replaces, and fills it.
func (m *allocatorTest) checkAndFill(t *rapid.T, b block, replaces int) block {
	if b.start%max(b.align, m.promises.Align, 1) != 0 {
		t.Fatal("the block is misaligned")
	}
	if m.size > 0 && (b.start < m.start || b.size > m.size || b.start-m.start > m.size-b.size) {
		t.Fatal("the block is out of bounds")
	}
	for i, other := range m.live {
		if i != replaces && b.start < other.start+other.size && other.start < b.start+b.size {
			t.Fatal("blocks overlap")
		}
	}
	m.fills++
	if b.fill = m.fills; b.memory != nil {
		copy(b.memory, bytes.Repeat([]byte{b.fill}, int(b.size)))
	}
	return b
}

func (m *allocatorTest) release(t *rapid.T, i int) {
	b := m.live[i]
	*m.calls++
	if b.memory != nil && !filled(b.memory[:b.size], b.fill) {
		t.Fatal("the contents have changed")
	}
	must(t, m.free(b))
	if m.live = slices.Delete(m.live, i, i+1); m.promises.RejectsBadFree && rapid.Bool().Draw(t, "again") {
		if *m.calls++; m.free(b) == nil {
			t.Fatal("a second free was accepted")
		}
	}
}

func filled(memory []byte, with byte) bool { return bytes.Count(memory, []byte{with}) == len(memory) }
