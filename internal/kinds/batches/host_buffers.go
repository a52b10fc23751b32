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
	number    int
	buffers   []gpu.Pinned
	withQueue []bool   // by column: the queue has yet to release it
	sums      []uint64 // by column
	delivered bool     // a consumer has been given it
	stream    int      // of that consumer
}

// unreleased returns the first column that the queue has yet to release, or -1.
func (b *batch) unreleased() int { return slices.Index(b.withQueue, true) }

// hostBuffers are the pinned buffers, in sets of one for each column. There are enough that one is not
// used again for a while after it is released, so that a second release is not taken for that of a later
// batch.
type hostBuffers struct {
	memory     gpu.Pinned
	sets       [][]gpu.Pinned
	lastBatch  []*batch // by set: the last batch that used it
	numBatches int
	violation  *machine.Violation // see report
}

func (h *hostBuffers) open(d gpu.Device, capacity int, sizes []int) (err error) {
	count, stride := 2*capacity+2, 0
	for _, size := range sizes {
		stride += size + 1 // a byte more for a misfit
	}
	if h.memory, err = d.AllocPinned(count * stride); err != nil {
		return err
	}
	h.sets, h.lastBatch = make([][]gpu.Pinned, count), make([]*batch, count)
	at := 0
	for i := range h.sets {
		for _, size := range sizes {
			h.sets[i], at = append(h.sets[i], h.memory.Slice(at, at+size)), at+size+1
		}
	}
	return nil
}

// longer returns a buffer with the byte that follows it.
func (h *hostBuffers) longer(p gpu.Pinned) gpu.Pinned {
	_, base := h.memory.Host()
	_, at := p.Host()
	return h.memory.Slice(at-base, at-base+p.Len()+1)
}

// prepare fills the next free set of buffers with bytes that no other batch has.
func (h *hostBuffers) prepare() *batch {
	h.numBatches++
	set := h.numBatches % len(h.sets)
	for h.lastBatch[set] != nil && h.lastBatch[set].unreleased() >= 0 {
		set = (set + 1) % len(h.sets)
	}
	b := &batch{number: h.numBatches, buffers: h.sets[set]}
	h.lastBatch[set] = b
	rand := rng.New(uint64(b.number), 0)
	for _, buffer := range b.buffers {
		data := make([]byte, 0, buffer.Len()+8)
		for len(data) < buffer.Len() {
			data = binary.LittleEndian.AppendUint64(data, rand.Uint64())
		}
		buffer.CopyFrom(data)
		b.withQueue, b.sums = append(b.withQueue, true), append(b.sums, gputest.Sum(data[:buffer.Len()], kernelRounds))
	}
	return b
}

// release is the queue's callback.
func (h *hostBuffers) release(p gpu.Pinned) {
	for set, buffers := range h.sets {
		column := slices.Index(buffers, p)
		if b := h.lastBatch[set]; column >= 0 && b != nil {
			if !b.withQueue[column] {
				h.report(batchdef.RuleHostBuffer.Broke("the buffer of column %d of batch %d is released, and the caller has it back already", column, b.number))
			}
			b.withQueue[column] = false
			clear(p.Writable())
			return
		}
	}
	h.report(batchdef.RuleHostBuffer.Broke("a buffer of %d bytes is released that was never pushed", p.Len()))
}

// takeBack takes back the buffers of a push that has failed, which the queue must not release.
func (h *hostBuffers) takeBack(b *batch) {
	if column := slices.Index(b.withQueue, false); column >= 0 {
		h.report(batchdef.RuleHostBuffer.Broke("the push of batch %d failed, and released the buffer of column %d", b.number, column))
	}
	clear(b.withQueue)
	for _, p := range b.buffers {
		clear(p.Writable())
	}
}

// expectReleased checks that the queue has let go of a batch's buffers.
func (h *hostBuffers) expectReleased(b *batch, after string) {
	if column := b.unreleased(); column >= 0 {
		h.report(batchdef.RuleHostBuffer.Broke("the buffer of column %d of batch %d has not been released after %s", column, b.number, after))
	}
}

// report keeps the first violation, for Apply to return: the callback cannot.
func (h *hostBuffers) report(v *machine.Violation) {
	if h.violation == nil {
		h.violation = v
	}
}
