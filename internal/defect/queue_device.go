package defect

import (
	"context"
	"errors"
	"slices"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/internal/kinds/batches"
)

// A feeder is a device queue for one goroutine, with an allocation for each column of each slot.
type feeder struct {
	batches.Setup
	self        feederMethods
	stream      gpu.Stream
	slots       []*feederSlot
	free, ready []*feederSlot
	closed      bool
}

type feederSlot struct {
	columns      []gpu.Ptr
	copied, idle gpu.Event
	hosts        []gpu.Pinned
	released     bool
}

type feederMethods interface {
	batches.Queue
	fits(columns []gpu.Pinned) bool
	copyIn(s *feederSlot, columns []gpu.Pinned) error
	mark(s *feederSlot) error
	abandon() error
	guard(s *feederSlot, after gpu.Stream) error
	rest() error
}

// open gets what the feeder needs from a device that has no fault armed yet.
func (f *feeder) open() error {
	var errs []error
	f.stream = collect(&errs, f.Device.NewStream)
	for range f.Capacity {
		s := &feederSlot{copied: collect(&errs, f.Device.NewEvent), idle: collect(&errs, f.Device.NewEvent)}
		for _, size := range f.Columns {
			s.columns = append(s.columns, collect(&errs, func() (gpu.Ptr, error) { return f.Device.Alloc(size) }))
		}
		f.slots = append(f.slots, s)
	}
	f.free = slices.Clone(f.slots)
	return errors.Join(errs...)
}

func collect[T any](errs *[]error, get func() (T, error)) T {
	v, err := get()
	*errs = append(*errs, err)
	return v
}

func (f *feeder) fits(columns []gpu.Pinned) bool {
	return slices.EqualFunc(columns, f.Columns, func(p gpu.Pinned, size int) bool { return p.Len() == size })
}

func (f *feeder) Push(_ bool, columns []gpu.Pinned) (bool, error) {
	switch {
	case !f.self.fits(columns):
		return false, allocators.ErrSize
	case f.closed:
		return false, allocators.ErrClosed
	case len(f.free) == 0:
		return false, nil
	}
	s := f.free[0]
	err := f.stream.Wait(s.idle)
	if err == nil {
		err = f.self.copyIn(s, columns)
	}
	if err == nil {
		err = f.self.mark(s)
	}
	if err != nil {
		return false, errors.Join(err, f.self.abandon())
	}
	s.hosts, s.released = slices.Clone(columns), false
	f.free, f.ready = f.free[1:], append(f.ready, s)
	return true, nil
}

func (f *feeder) copyIn(s *feederSlot, columns []gpu.Pinned) error {
	for i, c := range columns {
		if err := f.stream.CopyToDevice(s.columns[i], c); err != nil {
			return err
		}
	}
	return nil
}

func (f *feeder) mark(s *feederSlot) error { return f.stream.Record(s.copied) }
func (f *feeder) abandon() error           { return outlast(f.stream.Synchronize) }
func (f *feeder) rest() error              { return outlast(f.Device.Synchronize) }

// outlast waits until a wait succeeds or the device is lost, and returns the errors on the way.
func outlast(wait func(context.Context) error) (errs error) {
	for {
		err := wait(context.Background())
		if errs = errors.Join(errs, err); err == nil || errors.Is(err, gpu.ErrLost) {
			return errs
		}
	}
}

// landed returns the oldest slot once its copies have finished, or nil.
func (f *feeder) landed() (*feederSlot, error) {
	switch {
	case len(f.ready) > 0:
	case f.closed:
		return nil, allocators.ErrClosed
	default:
		return nil, nil
	}
	if err := f.ready[0].copied.Synchronize(context.Background()); err != nil {
		return nil, err
	}
	return f.ready[0], nil
}

func (f *feeder) release(s *feederSlot) {
	if !s.released {
		s.released = true
		for _, host := range s.hosts {
			f.Release(host)
		}
	}
}

func (f *feeder) Front(bool) ([]gpu.Ptr, bool, error) {
	s, err := f.landed()
	if s == nil {
		return nil, false, err
	}
	f.release(s)
	return s.columns, true, nil
}

func (f *feeder) guard(s *feederSlot, after gpu.Stream) error {
	if after == nil {
		return nil
	}
	return after.Record(s.idle)
}

func (f *feeder) retire(s *feederSlot, after gpu.Stream) error {
	err := f.self.guard(s, after)
	if err == nil || errors.Is(err, gpu.ErrLost) && !slices.Contains(f.ready, s) {
		f.free = append(f.free, s)
	}
	return err
}

func (f *feeder) Pop(wait bool, after gpu.Stream) (bool, error) {
	if _, ok, err := f.Front(wait); !ok {
		return false, err
	}
	return f.drop(after)
}

func (f *feeder) drop(after gpu.Stream) (bool, error) {
	if err := f.retire(f.ready[0], after); err != nil {
		return false, err
	}
	f.ready = f.ready[1:]
	return true, nil
}

func (f *feeder) Take(wait bool) (batches.Lease, bool, error) {
	if _, ok, err := f.Front(wait); !ok {
		return batches.Lease{}, false, err
	}
	s := f.ready[0]
	f.ready = f.ready[1:]
	return batches.Lease{Columns: s.columns, Done: func(after gpu.Stream) error { return f.retire(s, after) }}, true, nil
}

func (f *feeder) Len() int { return len(f.ready) }

func (f *feeder) Close() error {
	f.closed = true
	err := outlast(f.stream.Synchronize)
	for _, s := range f.ready {
		f.release(s)
	}
	return err
}

func (f *feeder) Free() error {
	if f.slots == nil {
		return nil
	}
	errs := []error{f.Close(), f.self.rest(), f.stream.Close()}
	for _, s := range f.slots {
		errs = append(errs, s.copied.Close(), s.idle.Close())
		for _, column := range s.columns {
			errs = append(errs, f.Device.Free(column))
		}
	}
	f.slots = nil
	return errors.Join(errs...)
}
