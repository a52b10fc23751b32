package mock

import (
	"context"
	"fmt"

	"github.com/allocheck/allocheck/gpu"
)

type stream struct {
	handle
	device   *Device
	timeline int
	after    clock // what its next work must follow
	polls    int
}

// NewStream implements [gpu.Device].
func (d *Device) NewStream() (gpu.Stream, error) {
	at := here()
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.enter(CallNewStream); err != nil {
		return nil, err
	}
	s := &stream{handle: handle{kind: "stream", number: d.streams, made: at}, device: d, timeline: d.freeTimeline()}
	d.streams++
	d.timelines[s.timeline].closed, d.timelines[s.timeline].pace = false, d.drawPace()
	d.hold(&s.handle)
	return s, nil
}

func (d *Device) freeTimeline() int {
	for i, l := range d.timelines {
		if l.closed && d.host.at(i) == l.submitted {
			return i
		}
	}
	d.timelines = append(d.timelines, new(timeline))
	return len(d.timelines) - 1
}

// now returns the clock of all that has been submitted to the stream, waits included.
func (s *stream) now() clock {
	return s.after.with(s.timeline, s.device.timelines[s.timeline].submitted)
}

func (s *stream) CopyToDevice(dst gpu.Ptr, src gpu.Pinned) error {
	return s.copyPinned(&work{call: CallCopyToDevice, stream: s.number, at: here()}, dst, src)
}

func (s *stream) CopyToHost(dst gpu.Pinned, src gpu.Ptr) error {
	return s.copyPinned(&work{call: CallCopyToHost, stream: s.number, at: here()}, src, dst)
}

func (s *stream) copyPinned(w *work, p gpu.Ptr, pinned gpu.Pinned) error {
	d := s.device
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.use(w.call, &s.handle); err != nil || pinned.Len() == 0 {
		return err
	}
	host, err := d.pinned(w.call, pinned)
	if err != nil {
		return err
	}
	if err := d.live(w, host); err != nil {
		return err
	}
	device, err := d.resolve(w, p, pinned.Len())
	if err != nil {
		return err
	}
	if w.dst, w.src = device, host; w.call == CallCopyToHost {
		w.dst, w.src = host, device
	}
	s.enqueue(w)
	d.touch(w, host, w.call == CallCopyToHost)
	s.start()
	return nil
}

func (s *stream) Copy(dst, src gpu.Ptr, size int) error {
	return s.write(&work{call: CallCopy, stream: s.number, at: here()}, dst, src, size)
}

func (s *stream) Memset(dst gpu.Ptr, value byte, size int) error {
	return s.write(&work{call: CallMemset, stream: s.number, at: here(), value: value}, dst, 0, size)
}

// write submits a Copy or a Memset.
func (s *stream) write(w *work, dst, src gpu.Ptr, size int) (err error) {
	d := s.device
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.use(w.call, &s.handle); err != nil || size == 0 {
		return err
	}
	if size < 0 {
		return invalid(w.call, fmt.Sprintf("a size of %d", size))
	}
	if w.dst, err = d.resolve(w, dst, size); err != nil {
		return err
	}
	if w.call == CallCopy {
		if w.src, err = d.resolve(w, src, size); err != nil {
			return err
		}
		if max(dst, src)-min(dst, src) < gpu.Ptr(size) {
			return invalid(w.call, "the ranges overlap")
		}
	}
	s.enqueue(w)
	s.start()
	return nil
}

func (s *stream) Launch(k gpu.Kernel, grid gpu.Grid, args ...uint64) error {
	d, w := s.device, &work{call: CallLaunch, stream: s.number, at: here()}
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.use(CallLaunch, &s.handle); err != nil {
		return err
	}
	own, ok := k.(*kernel)
	if !ok || own.body == nil {
		return invalid(CallLaunch, "the kernel is not a function from mock.NewKernel")
	}
	if grid.Blocks < 0 || grid.Threads < 0 || grid.Threads > 1024 {
		return invalid(CallLaunch, fmt.Sprintf("a grid of %+v", grid))
	}
	w.run = newRun(d, w, own, grid, args)
	s.enqueue(w)
	s.start()
	return nil
}

// enqueue puts w after the stream's work, and after all that the host has seen finish.
func (s *stream) enqueue(w *work) {
	d, l := s.device, s.device.timelines[s.timeline]
	s.after = s.after.join(d.host)
	l.submitted++
	d.serial++
	d.pending++
	w.timeline, w.tick, w.serial, w.after = s.timeline, l.submitted, d.serial, s.after
	if l.first == nil {
		l.first = w
	} else {
		l.last.next = w
	}
	l.last = w
}

// start gives work that was just submitted its first chance to run.
func (s *stream) start() {
	d, l := s.device, s.device.timelines[s.timeline]
	if !d.manual && l.submitted-l.finished > maxBacklog {
		d.finish(l.first.after.with(s.timeline, l.first.tick))
	}
	d.advance()
}

func (s *stream) Record(e gpu.Event) error {
	s.device.mu.Lock()
	defer s.device.mu.Unlock()
	own, err := s.useWith(CallRecord, e)
	if err == nil {
		own.goal, own.polls = s.now(), 0
	}
	return err
}

func (s *stream) Wait(e gpu.Event) error {
	s.device.mu.Lock()
	defer s.device.mu.Unlock()
	own, err := s.useWith(CallWait, e)
	if err == nil {
		s.after = s.after.join(own.goal)
	}
	return err
}

func (s *stream) useWith(c Call, e gpu.Event) (*event, error) {
	if err := s.device.use(c, &s.handle); err != nil {
		return nil, err
	}
	own, ok := e.(*event)
	if !ok || own.device != s.device {
		return nil, invalid(c, "the event is not this device's")
	}
	return own, s.device.alive(c, &own.handle)
}

func (s *stream) Done() (bool, error) {
	s.device.mu.Lock()
	defer s.device.mu.Unlock()
	if err := s.device.use(CallDone, &s.handle); err != nil {
		return false, err
	}
	return s.device.poll(s.now(), &s.polls), nil
}

func (s *stream) Synchronize(ctx context.Context) error {
	s.device.mu.Lock()
	defer s.device.mu.Unlock()
	if err := s.device.use(CallSynchronize, &s.handle); err != nil {
		return err
	}
	return s.device.await(ctx, s.now())
}

func (s *stream) Close() error {
	d, at := s.device, here()
	d.mu.Lock()
	defer d.mu.Unlock()
	closed, err := d.release(CallClose, &s.handle, at)
	if closed {
		d.timelines[s.timeline].closed = true
	}
	return err
}
