package zerocopy

import (
	"context"
	"errors"
	"fmt"

	"github.com/allocheck/allocheck/allocators/internal/freeing"
	"github.com/allocheck/allocheck/gpu"
)

// staging is the pinned memory that uploads read, and the knowledge of when they have done so.
type staging struct {
	device gpu.Device
	stream gpu.Stream
	need   int // enough for every block with a patch
	memory gpu.Pinned
	event  gpu.Event
	state  stagingState

	freeing freeing.Pending // of memory that release has given up
}

type stagingState uint8

const (
	idle     stagingState = iota // no upload is pending
	unfenced                     // some may be, and only the whole stream stands for them
	fenced                       // the event stands for them
)

// wait returns once no upload is pending, and no release.
func (s *staging) wait(ctx context.Context) (err error) {
	switch s.state {
	case idle:
		err = s.freeing.Wait(ctx)
	case unfenced:
		err = s.stream.Synchronize(ctx)
	case fenced:
		err = s.event.Synchronize(ctx)
	}
	if err == nil {
		s.state = idle
	}
	return err
}

// prepare makes the memory large enough, and safe to write.
func (s *staging) prepare(ctx context.Context) error {
	if err := s.wait(ctx); err != nil || s.memory.Len() == s.need {
		return err
	}
	if err := s.release(ctx); err != nil {
		return err
	}
	event, err := s.device.NewEvent()
	if err != nil {
		return err
	}
	s.event = event
	memory, err := s.device.AllocPinned(s.need)
	if err == nil {
		s.memory = memory
	}
	return err
}

func (s *staging) submit(dst gpu.Ptr, src gpu.Pinned) error {
	s.state = unfenced
	return s.stream.CopyToDevice(dst, src)
}

// fence lets a later wait be for the uploads alone, and not for the run that follows them.
func (s *staging) fence() error {
	if s.state != unfenced {
		return nil
	}
	if err := s.stream.Record(s.event); err != nil {
		return fmt.Errorf("zerocopy: marking the end of the uploads: %w", err)
	}
	s.state = fenced
	return nil
}

// release gives up the memory and the event, which no upload uses.
func (s *staging) release(ctx context.Context) error {
	memory, event := s.memory, s.event
	s.memory, s.event, s.state = gpu.Pinned{}, nil, idle
	var err error
	if event != nil {
		err = event.Close()
	}
	if memory.Len() != 0 {
		err = errors.Join(err, s.freeing.Run(ctx, s.device, func() error { return s.device.FreePinned(memory) }))
	}
	return err
}
