package pools

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/pools/pooldef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

const (
	maxLive  = 2 * maxLimit / gpu.Align // only empty blocks can reach it
	maxFreed = 8                        // freed blocks that keep their names, for refree
)

// A block is one that the pool has granted.
type block[B Block] struct {
	blockMemory
	handle  B
	segment *segment // nil once it is freed, and for an empty block
	freed   bool
}

func rounded(size uint64) uint64 { return (size + gpu.Align - 1) / gpu.Align * gpu.Align }

func (m *poolMachine[B]) alloc(name script.Name, size uint64, stream int) (machine.Outcome, *machine.Violation) {
	if size > math.MaxInt || m.named[name] != nil || len(m.live) >= maxLive {
		return machine.Skipped, nil
	}
	need, b := rounded(size), &block[B]{blockMemory: blockMemory{name: name, allocStream: stream}}
	fits := m.model.fits(need) || size == 0
	room := uint64(0)
	if !fits {
		room = m.model.room()
	}
	c := m.call(func() (err error) {
		b.handle, err = m.pool.Alloc(int(size), m.workload.streams[stream])
		return err
	})
	switch {
	case fits && m.device.taken > 0:
		return machine.Done, blockdef.RuleFit.Broke("the pool grows for %d bytes, though a hole fits them", size)
	case fits && c.stalled:
		return machine.Done, pooldef.RuleStall.Broke("Alloc makes the host wait, though a hole fits %d bytes", size)
	case c.err != nil:
		return machine.Refused, m.judgeRefusal(c, size, fits || need <= room)
	case size > 0:
		if v := m.judgeGrant(b, need); v != nil {
			return machine.Done, v
		}
	}
	m.named[name], m.live = b, append(m.live, b)
	m.hints.granted(size)
	return machine.Done, nil
}

// judgeRefusal judges an Alloc that failed. possible says that a hole or the limit had room.
func (m *poolMachine[B]) judgeRefusal(c callResult, size uint64, possible bool) *machine.Violation {
	noSpace := errors.Is(c.err, allocators.ErrNoSpace)
	if noSpace {
		m.model.counts.Refusals++
	}
	switch {
	case c.faulted, m.device.allocFailed:
		return nil
	case possible:
		return blockdef.RuleRefusal.Broke("%d bytes are refused, though a hole or the limit has room: %v", size, c.err)
	case !noSpace && !errors.Is(c.err, allocators.ErrSize):
		return blockdef.RuleRefusal.Broke("%d bytes are refused with an error that is not ErrNoSpace: %v", size, c.err)
	}
	m.env.Count(counterRefusals, 1)
	m.hints.refused = size
	m.note("refused")
	return nil
}

// judgeGrant judges a new block, and fills it.
func (m *poolMachine[B]) judgeGrant(b *block[B], size uint64) (v *machine.Violation) {
	b.ptr = b.handle.Ptr()
	if b.segment, v = m.model.place(b.name, b.ptr, size); v != nil {
		return v
	}
	b.size = int(size)
	m.workload.fill(b.blockMemory)

	m.env.AddWork(size / 4)
	m.env.Count(counterAllocs, 1)
	m.env.Peak(counterBlocks, m.model.counts.Blocks)
	m.env.Peak(counterSegments, len(m.model.segments))
	if slices.ContainsFunc(m.freed, func(old *block[B]) bool { return old.ptr == b.ptr && old.allocStream != b.allocStream }) {
		m.env.Count(counterOtherStream, 1)
	}
	if picture := m.env.Picture; picture != nil {
		at := b.segment.origin + uint64(b.ptr-b.segment.base)
		picture.Place(b.name, at, at+size)
		picture.Note(fmt.Sprint("at ", at))
	}
	return nil
}

func (m *poolMachine[B]) use(b *block[B], stream int) *machine.Violation {
	c := m.call(func() error { return m.pool.Use(b.handle, m.workload.streams[stream]) })
	switch {
	case c.err != nil && !c.faulted:
		return blockdef.RuleFree.Broke("Use of %v fails: %v", b.name, c.err).Blaming(b.name)
	case c.err == nil && b.segment != nil:
		m.workload.read(b.blockMemory, stream)
	}
	m.hints.last = b.name
	return nil
}

// free leaves reads outstanding on the freeing stream and on the block's own. Those on its own stream
// come second: otherwise the freeing stream would wait for them, and do the pool's ordering for it.
func (m *poolMachine[B]) free(b *block[B], stream int) *machine.Violation {
	if b.segment != nil {
		if stream != b.allocStream {
			m.workload.read(b.blockMemory, stream)
		}
		m.workload.read(b.blockMemory, b.allocStream)
	}
	c := m.call(func() error { return m.pool.Free(b.handle, m.workload.streams[stream]) })
	switch {
	case c.stalled:
		return pooldef.RuleStall.Broke("Free of %v makes the host wait", b.name).Blaming(b.name)
	case c.err != nil && c.faulted:
		return nil // the block is still live
	case c.err != nil:
		return blockdef.RuleFree.Broke("Free of %v fails: %v", b.name, c.err).Blaming(b.name)
	}
	m.removeBlock(b)
	return nil
}

func (m *poolMachine[B]) removeBlock(b *block[B]) {
	at := slices.Index(m.live, b)
	m.live, m.hints.freedAt = slices.Delete(m.live, at, at+1), at
	if b.segment == nil {
		delete(m.named, b.name)
		return
	}
	m.model.remove(b.segment, b.ptr)
	b.segment, b.freed = nil, true
	if m.freed = append(m.freed, b); len(m.freed) > maxFreed {
		delete(m.named, m.freed[0].name)
		m.freed = slices.Delete(m.freed, 0, 1)
	}
	if m.env.Picture != nil {
		m.env.Picture.Remove(b.name)
	}
}

// refree frees a stale block, whose address may belong to another by now.
func (m *poolMachine[B]) refree(b *block[B]) *machine.Violation {
	c := m.call(func() error { return m.pool.Free(b.handle, m.workload.streams[b.allocStream]) })
	if !errors.Is(c.err, allocators.ErrBadBlock) && !c.faulted {
		return blockdef.RuleBadFree.Broke("a second Free of %v gives %v, and not ErrBadBlock", b.name, c.err).Blaming(b.name)
	}
	return nil
}
