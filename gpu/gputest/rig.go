package gputest

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/allocheck/allocheck/gpu"
)

// A rig is the device of one subtest, with helpers that release what they make when it ends.
type rig struct {
	gpu.Device
	t        *testing.T
	checksum gpu.Kernel
	releases []func() error
	readback gpu.Pinned
	jobs     byte
}

func newRig(t *testing.T, d gpu.Device, misuse bool) *rig {
	r := &rig{Device: d, t: t}
	t.Cleanup(func() { r.end(misuse) })
	var err error
	r.checksum, err = Checksum(d)
	r.ok(err)
	return r
}

func (r *rig) end(misuse bool) {
	err := r.Synchronize(context.Background())
	for _, release := range r.releases {
		err = errors.Join(err, release())
	}
	if closing := r.Close(); !misuse {
		err = errors.Join(err, closing)
	}
	if err != nil {
		r.t.Errorf("at the end: %v", err)
	}
	_, err = r.Alloc(1)
	r.fails("Alloc on a closed device", err, gpu.ErrClosed)
	_, err = r.NewStream()
	r.fails("NewStream on a closed device", err, gpu.ErrClosed)
	r.fails("a second Close of the device", r.Close(), gpu.ErrClosed)
}

func (r *rig) ok(err error) {
	if err != nil {
		r.t.Helper()
		r.t.Fatal(err)
	}
}

func (r *rig) fails(what string, err, want error) {
	if !errors.Is(err, want) {
		r.t.Helper()
		r.t.Errorf("%s: got the error %v, want %v", what, err, want)
	}
}

func (r *rig) same(got, want []byte) {
	for i := range want {
		if got[i] != want[i] {
			r.t.Helper()
			r.t.Errorf("byte %d of %d is %#x, want %#x", i, len(want), got[i], want[i])
			return
		}
	}
}

func (r *rig) alloc(size int) gpu.Ptr {
	p, err := r.Alloc(size)
	r.ok(err)
	r.releases = append(r.releases, func() error { return r.Free(p) })
	return p
}

func (r *rig) pinned(size int) gpu.Pinned {
	p, err := r.AllocPinned(size)
	r.ok(err)
	r.releases = append(r.releases, func() error { return r.FreePinned(p) })
	return p
}

func (r *rig) stream() gpu.Stream {
	s, err := r.NewStream()
	r.ok(err)
	r.releases = append(r.releases, s.Close)
	return s
}

func (r *rig) event() gpu.Event {
	e, err := r.NewEvent()
	r.ok(err)
	r.releases = append(r.releases, e.Close)
	return e
}

// upload returns new device memory, to which s copies data.
func (r *rig) upload(s gpu.Stream, data []byte) gpu.Ptr {
	p, host := r.alloc(len(data)), r.pinned(len(data))
	host.CopyFrom(data)
	r.ok(s.CopyToDevice(p, host))
	return p
}

// holds checks what s sees at p.
func (r *rig) holds(s gpu.Stream, p gpu.Ptr, want []byte) {
	r.t.Helper()
	if r.readback.Len() < len(want) {
		r.readback = r.pinned(len(want))
	}
	host := r.readback.Slice(0, len(want))
	r.ok(s.CopyToHost(host, p))
	r.ok(s.Synchronize(r.t.Context()))
	r.same(host.Readable(), want)
}

// A job is a slow kernel that reads size bytes at src, and then writes want at out.
type job struct {
	src, out gpu.Ptr
	size     int
	want     []byte
}

// slow starts a job. All its memory is allocated first, and that of a check of out too: CUDA may
// synchronise when it allocates, which would hide a missing wait.
func (r *rig) slow(s gpu.Stream) job {
	const size, rounds = 1024, 64
	r.jobs++
	data, out := pattern(r.jobs, size), r.alloc(8)
	if r.readback.Len() < size {
		r.readback = r.pinned(size)
	}
	src := r.upload(s, data)
	r.ok(s.Memset(out, 0, 8))
	r.ok(s.Launch(r.checksum, gpu.Grid{}, uint64(src), size, rounds, uint64(out)))
	return job{src, out, size, sumBytes(data, rounds)}
}

func sumBytes(data []byte, rounds int) []byte {
	return binary.LittleEndian.AppendUint64(nil, Sum(data, rounds))
}

func filled(value byte, size int) []byte { return bytes.Repeat([]byte{value}, size) }

func pattern(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // it never fails
	return data
}
