package pools

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/gputest"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

const (
	numStreams = 3
	maxReads   = 256 // that may be outstanding
	readSize   = 128 // bytes that a kernel reads at each end of a block
	slowRounds = 8   // of the checksum on a real device, where a race shows only if a kernel is slow enough
)

// A workload does the work on the blocks. It keeps its first error for the machine to judge.
type workload struct {
	device   gpu.Device
	streams  [numStreams]gpu.Stream
	event    gpu.Event
	checksum gpu.Kernel
	rounds   int
	sums     gpu.Ptr    // a slot for each read
	hostSums gpu.Pinned // where they are copied to
	reads    []read
	err      error
}

// A read is a kernel whose checksum has not been checked yet.
type read struct {
	name   script.Name
	stream int
}

// A blockMemory is a block as the workload sees it.
type blockMemory struct {
	name        script.Name
	ptr         gpu.Ptr
	size        int // as much as may be used
	allocStream int // the stream that allocated it
}

// fillByte is the byte that fills a block. Those of consecutive names differ, and none is the mock's poison.
func fillByte(name script.Name) byte { return byte(1 + name%199) }

func (w *workload) open(d gpu.Device, slow bool) error {
	w.device, w.rounds = d, 1
	if slow {
		w.rounds = slowRounds
	}
	var errs [numStreams + 4]error
	w.event, errs[0] = d.NewEvent()
	w.checksum, errs[1] = gputest.Checksum(d)
	w.sums, errs[2] = d.Alloc(8 * maxReads)
	w.hostSums, errs[3] = d.AllocPinned(8 * maxReads)
	for i := range w.streams {
		w.streams[i], errs[4+i] = d.NewStream()
	}
	return errors.Join(errs[:]...)
}

func (w *workload) close() {
	w.keepError(w.event.Close())
	w.keepError(w.device.Free(w.sums))
	w.keepError(w.device.FreePinned(w.hostSums))
	for _, s := range w.streams {
		w.keepError(s.Close())
	}
}

func (w *workload) keepError(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *workload) fill(p blockMemory) {
	w.keepError(w.streams[p.allocStream].Memset(p.ptr, fillByte(p.name), p.size))
}

// read has a stream read both ends of a block, after the fill.
func (w *workload) read(p blockMemory, stream int) {
	s := w.streams[stream]
	if stream != p.allocStream {
		w.keepError(w.streams[p.allocStream].Record(w.event))
		w.keepError(s.Wait(w.event))
	}
	for _, at := range [...]gpu.Ptr{p.ptr, p.ptr.Add(p.size - readSize)} {
		w.keepError(s.Launch(w.checksum, gpu.Grid{}, uint64(at), readSize, uint64(w.rounds), uint64(w.sums.Add(8*len(w.reads)))))
		w.reads = append(w.reads, read{p.name, stream})
	}
}

// nearlyFull reports whether the next step might find no slot for its reads.
func (w *workload) nearlyFull() bool { return len(w.reads) > maxReads-4 }

// checkReads waits for the device, and judges the checksums.
func (w *workload) checkReads() *machine.Violation {
	reads, s, hostSums := w.reads, w.streams[0], w.hostSums.Slice(0, 8*len(w.reads))
	w.reads = w.reads[:0]
	w.keepError(w.device.Synchronize(context.Background()))
	w.keepError(s.CopyToHost(hostSums, w.sums))
	w.keepError(s.Synchronize(context.Background()))
	if w.err != nil {
		return nil
	}
	var want [256]uint64
	sums := hostSums.Readable()
	for i, r := range reads {
		t := fillByte(r.name)
		if want[t] == 0 {
			want[t] = gputest.Sum(bytes.Repeat([]byte{t}, readSize), w.rounds)
		}
		if binary.LittleEndian.Uint64(sums[8*i:]) != want[t] {
			return blockdef.RuleContent.Broke("a kernel on stream %d, launched while %v was live, read other bytes than were put there", r.stream, r.name).Blaming(r.name)
		}
	}
	return nil
}
