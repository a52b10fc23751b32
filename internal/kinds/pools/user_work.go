package pools

import (
	"bytes"
	"errors"
	"sync/atomic"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/mock"
	"github.com/allocheck/allocheck/internal/script"
)

// A userWork does the work on the blocks of a UserPool. Unlike a workload it needs the mock, and in
// return reads every byte of a block of any size, and never makes the host wait. user_code.go makes
// the same device calls in the same order, so that the mock keeps to the same schedule.
//
// Its calls fail only on an address that the mock reports, so their errors are dropped.
type userWork struct {
	streams [numStreams]gpu.Stream
	event   gpu.Event
	kernel  gpu.Kernel
	// changed is the first block in which a kernel read wrong bytes. A goroutine of the pool may run kernels.
	changed atomic.Uint32
}

func (w *userWork) open(d gpu.Device) error {
	var errs [numStreams + 1]error
	for i := range w.streams {
		w.streams[i], errs[i] = d.NewStream()
	}
	w.event, errs[numStreams] = d.NewEvent()
	w.kernel = mock.NewKernel("read", func(r *mock.Run, args []uint64) {
		data := r.Read(gpu.Ptr(args[0]), int(args[1]))
		if bytes.Count(data, []byte{fillByte(script.Name(args[2]))}) != len(data) {
			w.changed.CompareAndSwap(0, uint32(args[2]))
		}
	})
	return errors.Join(errs[:]...)
}

func (w *userWork) fill(b *blockMemory) {
	_ = w.streams[b.allocStream].Memset(b.ptr, fillByte(b.name), b.size)
}

// read has a stream read a block, after the fill.
func (w *userWork) read(b *blockMemory, stream int) {
	s := w.streams[stream]
	if stream != b.allocStream {
		_ = w.streams[b.allocStream].Record(w.event)
		_ = s.Wait(w.event)
	}
	_ = s.Launch(w.kernel, gpu.Grid{}, uint64(b.ptr), uint64(b.size), uint64(b.name))
}

func (w *userWork) close() {
	for _, s := range w.streams {
		_ = s.Close()
	}
	_ = w.event.Close()
}
