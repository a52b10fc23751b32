package batches

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/gputest"
	"github.com/allocheck/allocheck/gpu/mock"
	"github.com/allocheck/allocheck/internal/kinds/batches/batchdef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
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
	pending  [numStreams][]expectation
	onDevice gpu.Ptr // a sum for each expectation
	onHost   gpu.Pinned
}

// An expectation is a checksum that a kernel has been launched for.
type expectation struct {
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

// insist makes a device call of the machine's own, which a fault meant for the queue may hit. It
// reports false if the device is lost.
func insist(call func() error) bool {
	for {
		switch err := call(); {
		case err == nil:
			return true
		case errors.Is(err, mock.ErrInjected) && errors.Is(err, gpu.ErrLost):
			return false
		case !errors.Is(err, mock.ErrInjected):
			panic(queuedef.RuleError.Broke("a consumer's call to the device failed: %v", err))
		}
	}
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
		insist(func() error {
			return c.streams[b.stream].Launch(c.kernel, gpu.Grid{}, uint64(column), uint64(m.sizes[i]), kernelRounds, uint64(sum))
		})
		c.pending[b.stream] = append(c.pending[b.stream], expectation{b, i})
	}
	if b.stream == 0 {
		return m.verify(0)
	}
	return nil
}

// after returns the stream that the reuse of a batch's slot must come after, if there is any.
func (m *batchMachine) after(b *batch) gpu.Stream {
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
	if len(pending) == 0 || !insist(func() error { return s.CopyToHost(sums, c.onDevice.Add(at)) }) ||
		!insist(func() error { return s.Synchronize(context.Background()) }) {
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
