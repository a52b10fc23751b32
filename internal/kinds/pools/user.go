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
	window     = 128 // bytes that a kernel reads at each end of a block
	slowRounds = 8   // on a real device, where a kernel has to be overtaken for a race to show
)

// A user does the work on the blocks. Its first error sticks, and is the machine's to judge.
type user struct {
	device   gpu.Device
	streams  [numStreams]gpu.Stream
	event    gpu.Event
	checksum gpu.Kernel
	rounds   int
	sums     gpu.Ptr // a slot for each read
	landing  gpu.Pinned
	reads    []read
	err      error
}

// A read is a kernel whose checksum has not been looked at.
type read struct {
	name   script.Name
	stream int
}

// A piece is a block as the user sees it.
type piece struct {
	name script.Name
	ptr  gpu.Ptr
	size int // rounded
	home int // the stream that allocated it
}

// tag is the byte that fills a block. Near names differ, and none is the mock's poison.
func tag(name script.Name) byte { return byte(1 + name%199) }

func (u *user) open(d gpu.Device, slow bool) error {
	u.device, u.rounds = d, 1
	if slow {
		u.rounds = slowRounds
	}
	var errs [numStreams + 4]error
	u.event, errs[0] = d.NewEvent()
	u.checksum, errs[1] = gputest.Checksum(d)
	u.sums, errs[2] = d.Alloc(8 * maxReads)
	u.landing, errs[3] = d.AllocPinned(8 * maxReads)
	for i := range u.streams {
		u.streams[i], errs[4+i] = d.NewStream()
	}
	return errors.Join(errs[:]...)
}

func (u *user) close() {
	u.note(u.event.Close())
	u.note(u.device.Free(u.sums))
	u.note(u.device.FreePinned(u.landing))
	for _, s := range u.streams {
		u.note(s.Close())
	}
}

func (u *user) note(err error) {
	if u.err == nil {
		u.err = err
	}
}

func (u *user) fill(p piece) { u.note(u.streams[p.home].Memset(p.ptr, tag(p.name), p.size)) }

// read has a stream read both ends of a block, after the fill.
func (u *user) read(p piece, stream int) {
	s := u.streams[stream]
	if stream != p.home {
		u.note(u.streams[p.home].Record(u.event))
		u.note(s.Wait(u.event))
	}
	for _, at := range [...]gpu.Ptr{p.ptr, p.ptr.Add(p.size - window)} {
		u.note(s.Launch(u.checksum, gpu.Grid{}, uint64(at), window, uint64(u.rounds), uint64(u.sums.Add(8*len(u.reads)))))
		u.reads = append(u.reads, read{p.name, stream})
	}
}

// full reports whether the next step might find no slot for its reads.
func (u *user) full() bool { return len(u.reads) > maxReads-4 }

// collect waits for the device, and judges the checksums.
func (u *user) collect() *machine.Violation {
	reads, s, landing := u.reads, u.streams[0], u.landing.Slice(0, 8*len(u.reads))
	u.reads = u.reads[:0]
	u.note(u.device.Synchronize(context.Background()))
	u.note(s.CopyToHost(landing, u.sums))
	u.note(s.Synchronize(context.Background()))
	if u.err != nil {
		return nil
	}
	var want [256]uint64
	sums := landing.Readable()
	for i, r := range reads {
		t := tag(r.name)
		if want[t] == 0 {
			want[t] = gputest.Sum(bytes.Repeat([]byte{t}, window), u.rounds)
		}
		if binary.LittleEndian.Uint64(sums[8*i:]) != want[t] {
			return blockdef.RuleContent.Broke("a kernel on stream %d, launched while %v was live, read other bytes than were put there", r.stream, r.name).Blaming(r.name)
		}
	}
	return nil
}
