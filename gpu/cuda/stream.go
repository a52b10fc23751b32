package cuda

import (
	"context"
	"fmt"

	"github.com/allocheck/allocheck/gpu"
)

var errStreamClosed = fmt.Errorf("cuda: the stream is %w", gpu.ErrClosed)

type stream struct{ object }

// NewStream implements [gpu.Device].
func (d *Device) NewStream() (gpu.Stream, error) {
	s := &stream{object{destroy: cuStreamDestroy, stale: errStreamClosed}}
	if err := d.create(&s.object, cuStreamCreate, streamNonBlocking); err != nil {
		return nil, err
	}
	return s, nil
}

// nothing is the result of work on 0 bytes.
func (s *stream) nothing() error {
	if err := s.acquire(); err != nil {
		return err
	}
	return s.release()
}

func (s *stream) CopyToDevice(dst gpu.Ptr, src gpu.Pinned) error {
	return s.copyPinned(cuMemcpyHtoDAsync, dst, src)
}

func (s *stream) CopyToHost(dst gpu.Pinned, src gpu.Ptr) error {
	return s.copyPinned(cuMemcpyDtoHAsync, src, dst)
}

func (s *stream) copyPinned(f function, p gpu.Ptr, host gpu.Pinned) error {
	if host.Len() == 0 {
		return s.nothing()
	}
	own, address, err := s.device.pinned(host)
	if err != nil {
		return err
	}
	if err := own.acquire(); err != nil {
		return err
	}
	defer own.done()
	dst, src := uintptr(p), address
	if f == cuMemcpyDtoHAsync {
		dst, src = src, dst
	}
	return s.call(f, dst, src, uintptr(host.Len()), s.handle)
}

func (s *stream) Copy(dst, src gpu.Ptr, size int) error {
	switch {
	case size < 0:
		return badSize(size)
	case size == 0:
		return s.nothing()
	case max(dst, src)-min(dst, src) < gpu.Ptr(size):
		return invalid("the ranges of a Copy overlap")
	}
	return s.call(cuMemcpyDtoDAsync, uintptr(dst), uintptr(src), uintptr(size), s.handle)
}

func (s *stream) Memset(dst gpu.Ptr, value byte, size int) error {
	switch {
	case size < 0:
		return badSize(size)
	case size == 0:
		return s.nothing()
	}
	return s.call(cuMemsetD8Async, uintptr(dst), uintptr(value), uintptr(size), s.handle)
}

func (s *stream) Record(e gpu.Event) error {
	own, err := s.device.ownEvent(e)
	if err != nil {
		return err
	}
	return own.record(s)
}

func (s *stream) Wait(e gpu.Event) error {
	own, err := s.device.ownEvent(e)
	if err != nil {
		return err
	}
	o, err := own.capture()
	if err != nil {
		return err
	}
	defer o.done()
	return s.call(cuStreamWaitEvent, s.handle, o.handle, 0)
}

func (s *stream) Done() (bool, error) { return queried(s.call(cuStreamQuery, s.handle)) }

func (s *stream) Synchronize(ctx context.Context) error {
	if ctx.Done() == nil {
		return s.call(cuStreamSynchronize, s.handle)
	}
	if done, err := s.Done(); done || err != nil {
		return err
	}
	// Polling the stream itself would never end while other goroutines keep it busy.
	e, err := s.device.NewEvent()
	if err != nil {
		return err
	}
	defer e.Close() //nolint:errcheck // it fails only on a lost device, which the next call reports
	if err := s.Record(e); err != nil {
		return err
	}
	return e.Synchronize(ctx)
}

func (s *stream) Close() error { return s.close() }
