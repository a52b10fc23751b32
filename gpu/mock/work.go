package mock

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/allocheck/allocheck/gpu"
)

// A work is one copy, memset or launch.
type work struct {
	call   Call
	stream int
	at     site

	timeline int
	tick     uint64 // its place in the timeline, from 1
	serial   uint64 // its place in all work
	after    clock  // what must finish first on other timelines
	next     *work

	dst, src extent
	value    byte
	run      *Run
}

func (w *work) String() string {
	what := w.call.String()
	if w.run != nil {
		what = "kernel " + w.run.kernel.name
	}
	return fmt.Sprintf("%s on stream %d at %v", what, w.stream, w.at)
}

func (w *work) do(d *Device) {
	if w.run != nil {
		w.run.kernel.body(w.run, w.run.args)
		return
	}
	dst, src := w.dst, w.src
	w.dst, w.src = extent{}, extent{} // the shadows keep w, and should not keep freed memory
	if w.call == CallMemset {
		fill(d.access(w, dst, true), w.value)
		return
	}
	from := d.access(w, src, false)
	copy(d.access(w, dst, true), from)
}

func fill(b []byte, value byte) {
	for n := copy(b, []byte{value}); n < len(b); {
		n += copy(b[n:], b[:n])
	}
}

// access returns the bytes that running work uses. Pinned memory was judged when it was submitted.
func (d *Device) access(w *work, e extent, write bool) []byte {
	if e.base != 0 {
		if d.live(w, e) != nil {
			return bytes.Repeat([]byte{Poison}, e.to-e.from)
		}
		d.touch(w, e, write)
	}
	return e.bytes()
}

type kernel struct {
	name string
	body func(*Run, []uint64)
}

func (k *kernel) Name() string { return k.name }

// NewKernel returns a kernel for any mock device. Its body is called once for each launch, whatever
// the grid, from whichever goroutine is then in a call to the device. It reaches memory through r, and
// must neither block nor call the device or a [gpu.Pinned].
func NewKernel(name string, body func(r *Run, args []uint64)) gpu.Kernel {
	return &kernel{name, body}
}

// A Run is one launch of a kernel. It and the slices that it returns are valid until the body returns.
// The zero Run has no memory.
type Run struct {
	device *Device
	work   *work
	kernel *kernel
	grid   gpu.Grid
	args   []uint64
}

func newRun(d *Device, w *work, k *kernel, grid gpu.Grid, args []uint64) *Run {
	return &Run{d, w, k, gpu.Grid{Blocks: max(grid.Blocks, 1), Threads: max(grid.Threads, 1)}, slices.Clone(args)}
}

// Grid returns the shape of the launch.
func (r *Run) Grid() gpu.Grid { return r.grid }

// Read returns device memory for the kernel to read. A range that is not live is a finding, and gives
// poison, or nothing if it is longer than any allocation can be.
func (r *Run) Read(p gpu.Ptr, size int) []byte { return r.access(p, size, false) }

// Write is Read for memory that the kernel changes.
func (r *Run) Write(p gpu.Ptr, size int) []byte { return r.access(p, size, true) }

func (r *Run) access(p gpu.Ptr, size int, write bool) []byte {
	if size == 0 || r.device == nil {
		return nil
	}
	e, err := r.device.resolve(r.work, p, size)
	switch {
	case err == nil:
		return r.device.access(r.work, e, write)
	case uint64(size) > r.device.limit:
		return nil
	}
	return bytes.Repeat([]byte{Poison}, size)
}

// Pause lets work on other streams run in the middle of the kernel, as the schedule decides.
func (r *Run) Pause() {
	if r.device != nil {
		r.device.advance()
	}
}
