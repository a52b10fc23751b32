package batches

import (
	"context"
	"encoding/binary"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/gputest"
	"github.com/allocheck/allocheck/internal/kinds/batches/batchdef"
	"github.com/allocheck/allocheck/internal/machine"
)

const (
	numStreams   = 3
	kernelRounds = 2
	sumSize      = 8
	sumsInFlight = 64 // on one stream, before the host waits for them
)

// consumers are the streams on which kernels checksum the batches.
type consumers struct {
	kernel   gpu.Kernel
	streams  [numStreams]gpu.Stream
	pending  [numStreams][]pendingSum
	onDevice gpu.Ptr // room for each pending sum
	onHost   gpu.Pinned
}

// A pendingSum is a checksum that a kernel has been launched for, and that the host has yet to check.
type pendingSum struct {
	batch  *batch
	column int
}

func (c *consumers) open(d gpu.Device) (err error) {
	const size = numStreams * sumsInFlight * sumSize
	if c.kernel, err = gputest.Checksum(d); err != nil {
		return err
	}
	for i := range c.streams {
		if c.streams[i], err = d.NewStream(); err != nil {
			return err
		}
	}
	if c.onDevice, err = d.Alloc(size); err != nil {
		return err
	}
	c.onHost, err = d.AllocPinned(size)
	return err
}

// consume launches the kernel on each column of a batch. The host waits for stream 0 at once.
func (m *batchMachine) consume(b *batch, columns []gpu.Ptr) *machine.Violation {
	c := &m.consumers
	if len(c.pending[b.stream])+len(columns) > sumsInFlight {
		if v := m.verify(b.stream); v != nil {
			return v
		}
	}
	for i, column := range columns {
		sum := c.onDevice.Add((b.stream*sumsInFlight + len(c.pending[b.stream])) * sumSize)
		retryPastFaults(func() error {
			return c.streams[b.stream].Launch(c.kernel, gpu.Grid{}, uint64(column), uint64(m.sizes[i]), kernelRounds, uint64(sum))
		})
		c.pending[b.stream] = append(c.pending[b.stream], pendingSum{b, i})
	}
	if b.stream == 0 {
		return m.verify(0)
	}
	return nil
}

// consumerStream returns the stream that the reuse of a batch's slot must come after, or nil.
func (m *batchMachine) consumerStream(b *batch) gpu.Stream {
	if b.stream == 0 {
		return nil
	}
	m.env.Count(counterUnderKernel, 1)
	return m.consumers.streams[b.stream]
}

// verify waits for one stream, and checks its sums.
func (m *batchMachine) verify(stream int) *machine.Violation {
	c := &m.consumers
	pending, s, at := c.pending[stream], c.streams[stream], stream*sumsInFlight*sumSize
	c.pending[stream] = pending[:0]
	sums := c.onHost.Slice(at, at+len(pending)*sumSize)
	if len(pending) == 0 || !retryPastFaults(func() error { return s.CopyToHost(sums, c.onDevice.Add(at)) }) ||
		!retryPastFaults(func() error { return s.Synchronize(context.Background()) }) {
		return nil
	}
	m.env.Count(counterChecked, len(pending))
	got := sums.Readable()
	for i, e := range pending {
		if binary.LittleEndian.Uint64(got[i*sumSize:]) != e.batch.sums[e.column] {
			return batchdef.RuleBatch.Broke("the kernel on stream %d read other bytes than were pushed in column %d of batch %d", stream, e.column, e.batch.number)
		}
	}
	return nil
}
