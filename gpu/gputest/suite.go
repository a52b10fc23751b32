package gputest

import (
	"math"
	"testing"

	"github.com/allocheck/allocheck/gpu"
)

// Run runs the conformance suite. Each subtest gets a device from open, and closes it.
//
// The tests of ordering put a slow kernel in the way, so that a back end that drops a wait gives
// wrong bytes. None depends on how long anything takes.
func Run(t *testing.T, open func(t *testing.T) gpu.Device) {
	for _, test := range []struct {
		name   string
		run    func(*rig)
		misuse bool // the mock reports it again at Close
	}{
		{"Allocation", allocation, false},
		{"Exhaustion", exhaustion, false},
		{"Copies", copies, false},
		{"NothingToDo", nothingToDo, false},
		{"Kernel", kernel, false},
		{"StreamRunsInOrder", streamRunsInOrder, false},
		{"WaitHoldsBackReader", waitHoldsBackReader, false},
		{"WaitHoldsBackWriter", waitHoldsBackWriter, false},
		{"WaitsChain", waitsChain, false},
		{"FreshEventIsDone", freshEventIsDone, false},
		{"WaitKeepsWhatItCaptured", waitKeepsWhatItCaptured, false},
		{"RecordReplaces", recordReplaces, false},
		{"HostWaitKeepsWhatItCaptured", hostWaitKeepsWhatItCaptured, false},
		{"HostWaits", hostWaits, false},
		{"Cancel", cancel, false},
		{"CloseWhileBusy", closeWhileBusy, false},
		{"Goroutines", goroutines, false},
		{"BadArguments", badArguments, false},
		{"Released", released, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			r := newRig(t, open(t), test.misuse)
			test.run(r)
		})
	}
}

func allocation(r *rig) {
	if r.Name() == "" {
		r.t.Error("the device has no name")
	}
	s := r.stream()
	sizes := []int{1, 255, 256, 257, 4096, 1<<16 + 1}
	var blocks []gpu.Ptr
	for i, size := range sizes {
		p := r.alloc(size)
		if p == 0 || p%gpu.Align != 0 {
			r.t.Errorf("Alloc(%d) = %v", size, p)
		}
		if got := r.pinned(size).Len(); got != size {
			r.t.Errorf("AllocPinned(%d) has %d bytes", size, got)
		}
		r.ok(s.Memset(p, byte(i), size))
		blocks = append(blocks, p)
	}
	for i, p := range blocks {
		r.holds(s, p, filled(byte(i), sizes[i]))
	}
}

func exhaustion(r *rig) {
	p, err := r.Alloc(min(1<<46, math.MaxInt))
	r.fails("an Alloc of more than there is", err, gpu.ErrNoMemory)
	if p != 0 {
		r.t.Errorf("a failed Alloc returns %v", p)
	}
	kernel(r) // the error is not sticky
}

func copies(r *rig) {
	s, a, b, data := r.stream(), r.alloc(1000), r.alloc(1000), pattern(1, 1000)
	src, dst := r.pinned(1000), r.pinned(1000)
	src.CopyFrom(data)
	dst.CopyFrom(filled(9, 1000))
	r.ok(s.Memset(a, 1, 1000))
	r.ok(s.Memset(b, 2, 1000))
	r.ok(s.CopyToDevice(a.Add(3), src.Slice(5, 505)))
	r.ok(s.Copy(b.Add(7), a.Add(1), 600))
	r.ok(s.Memset(b.Add(101), 0xf3, 11))
	r.ok(s.CopyToHost(dst.Slice(13, 913), b.Add(2)))
	r.ok(s.Synchronize(r.t.Context()))

	wantA, wantB, want := filled(1, 1000), filled(2, 1000), filled(9, 1000)
	copy(wantA[3:], data[5:505])
	copy(wantB[7:], wantA[1:601])
	copy(wantB[101:], filled(0xf3, 11))
	copy(want[13:913], wantB[2:])
	r.same(dst.Readable(), want)
	r.same(src.Readable(), data)
	r.holds(s, a, wantA)
}

func nothingToDo(r *rig) {
	s, p := r.stream(), r.alloc(8)
	r.ok(s.Memset(p, 1, 8))
	r.ok(s.CopyToDevice(0, gpu.Pinned{}))
	r.ok(s.CopyToHost(gpu.Pinned{}, 0))
	r.ok(s.CopyToDevice(p, r.pinned(8).Slice(8, 8)))
	r.ok(s.Copy(p, p, 0))
	r.ok(s.Memset(p, 2, 0))
	r.holds(s, p, filled(1, 8))
}

func kernel(r *rig) {
	s, data := r.stream(), pattern(2, 300)
	src, out := r.upload(s, data), r.alloc(8)
	for _, c := range []struct{ from, size, rounds int }{{0, 300, 1}, {3, 7, 5}, {299, 1, 2}, {0, 0, 3}, {0, 9, 0}} {
		r.ok(s.Launch(r.checksum, gpu.Grid{}, uint64(src.Add(c.from)), uint64(c.size), uint64(c.rounds), uint64(out)))
		r.holds(s, out, sumBytes(data[c.from:c.from+c.size], c.rounds))
	}
}
