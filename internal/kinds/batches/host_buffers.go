package batches

import (
	"encoding/binary"
	"slices"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/gputest"
	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/batches/batchdef"
	"github.com/allocheck/allocheck/internal/machine"
)

// A batch is what the machine knows of one that it has pushed.
type batch struct {
	number  int
	buffers []gpu.Pinned
	lent    []bool   // by column: the queue has yet to release it
	sums    []uint64 // by column
	landed  bool     // a consumer has been given it
	stream  int      // of that consumer
}

func (b *batch) unreleased() int { return slices.Index(b.lent, true) }

// hosts are the pinned buffers. There are enough that one is not used again for a while after it
// is released, so that a second release is seen for what it is.
type hosts struct {
	memory gpu.Pinned
	sets   [][]gpu.Pinned
	users  []*batch // by set, the last
	made   int
	broke  *machine.Violation // what the callback has seen
}

func (h *hosts) open(d gpu.Device, capacity int, sizes []int) (err error) {
	count, stride := 2*capacity+2, 0
	for _, size := range sizes {
		stride += size + 1 // a byte more for a misfit
	}
	if h.memory, err = d.AllocPinned(count * stride); err != nil {
		return err
	}
	h.sets, h.users = make([][]gpu.Pinned, count), make([]*batch, count)
	at := 0
	for i := range h.sets {
		for _, size := range sizes {
			h.sets[i], at = append(h.sets[i], h.memory.Slice(at, at+size)), at+size+1
		}
	}
	return nil
}

// longer returns a buffer with the byte that follows it.
func (h *hosts) longer(p gpu.Pinned) gpu.Pinned {
	_, base := h.memory.Host()
	_, at := p.Host()
	return h.memory.Slice(at-base, at-base+p.Len()+1)
}

// prepare fills the next free set of buffers with bytes that no other batch has.
func (h *hosts) prepare() *batch {
	h.made++
	set := h.made % len(h.sets)
	for h.users[set] != nil && h.users[set].unreleased() >= 0 {
		set = (set + 1) % len(h.sets)
	}
	b := &batch{number: h.made, buffers: h.sets[set]}
	h.users[set] = b
	dice := rng.New(uint64(b.number), 0)
	for _, buffer := range b.buffers {
		data := make([]byte, 0, buffer.Len()+8)
		for len(data) < buffer.Len() {
			data = binary.LittleEndian.AppendUint64(data, dice.Uint64())
		}
		buffer.CopyFrom(data)
		b.lent, b.sums = append(b.lent, true), append(b.sums, gputest.Sum(data[:buffer.Len()], kernelRounds))
	}
	return b
}

// release is the queue's callback.
func (h *hosts) release(p gpu.Pinned) {
	for set, buffers := range h.sets {
		column := slices.Index(buffers, p)
		if b := h.users[set]; column >= 0 && b != nil {
			if !b.lent[column] {
				h.note(batchdef.RuleHostBuffer.Broke("the buffer of column %d of batch %d is released, and the caller has it back already", column, b.number))
			}
			b.lent[column] = false
			clear(p.Writable())
			return
		}
	}
	h.note(batchdef.RuleHostBuffer.Broke("a buffer of %d bytes is released that was never pushed", p.Len()))
}

// keep takes back the buffers of a push that has failed.
func (h *hosts) keep(b *batch) {
	if column := slices.Index(b.lent, false); column >= 0 {
		h.note(batchdef.RuleHostBuffer.Broke("the push of batch %d failed, and released the buffer of column %d", b.number, column))
	}
	clear(b.lent)
	for _, p := range b.buffers {
		clear(p.Writable())
	}
}

// expectReleased checks that the queue has let go of a batch's buffers.
func (h *hosts) expectReleased(b *batch, after string) {
	if column := b.unreleased(); column >= 0 {
		h.note(batchdef.RuleHostBuffer.Broke("the buffer of column %d of batch %d has not been released after %s", column, b.number, after))
	}
}

func (h *hosts) note(v *machine.Violation) {
	if h.broke == nil {
		h.broke = v
	}
}
