package gputest_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/gputest"
	"github.com/allocheck/allocheck/gpu/mock"
)

// flawed is a back end with one mistake. It hides the mock's findings, as hardware would.
type flawed struct {
	gpu.Device
	flaw string
}

func (d flawed) Close() error {
	err := d.Device.Close()
	if !errors.Is(err, gpu.ErrClosed) {
		err = nil
	}
	return err
}

func (d flawed) NewStream() (gpu.Stream, error) {
	s, err := d.Device.NewStream()
	return flawedStream{s, d.flaw}, err
}

func (d flawed) NewEvent() (gpu.Event, error) {
	e, err := d.Device.NewEvent()
	return flawedEvent{e, d.flaw}, err
}

type flawedEvent struct {
	gpu.Event
	flaw string
}

func (e flawedEvent) Synchronize(ctx context.Context) error {
	for polls := 0; e.flaw == "polling" && polls < 100 && ctx.Err() == nil; polls++ {
		runtime.Gosched() // and only then it looks at what the event stands for
	}
	return e.Event.Synchronize(ctx)
}

// inner returns the mock's own event, and any other as it is.
func inner(e gpu.Event) gpu.Event {
	if own, ok := e.(flawedEvent); ok {
		return own.Event
	}
	return e
}

type flawedStream struct {
	gpu.Stream
	flaw string
}

func (s flawedStream) Wait(e gpu.Event) error {
	if s.flaw == "Wait" {
		return nil
	}
	return s.Stream.Wait(inner(e))
}

func (s flawedStream) Record(e gpu.Event) error { return s.Stream.Record(inner(e)) }

func (s flawedStream) Done() (bool, error) {
	done, err := s.Stream.Done()
	return done || s.flaw == "Done", err
}

func (s flawedStream) Synchronize(ctx context.Context) error {
	if s.flaw == "Synchronize" && ctx.Err() != nil {
		return nil //nolint:nilerr // that is the flaw
	}
	return s.Stream.Synchronize(ctx)
}

func (s flawedStream) CopyToDevice(dst gpu.Ptr, src gpu.Pinned) error {
	if host, _ := src.Host(); s.flaw == "CopyToDevice" {
		src = gpu.NewPinned(host, src.Len()) // it forgets the offset
	}
	return s.Stream.CopyToDevice(dst, src)
}

func TestSuiteFailsAFlawedBackEnd(t *testing.T) {
	const variable = "ALLOCHECK_FLAW"
	if flaw, child := os.LookupEnv(variable); child {
		gputest.Run(t, func(*testing.T) gpu.Device { return flawed{mock.New(mock.Schedule(mock.Late)), flaw} })
		return
	}
	for flaw, failures := range map[string][]string{
		"none":         nil,
		"Wait":         {"WaitHoldsBackReader", "WaitHoldsBackWriter", "WaitsChain", "WaitKeepsWhatItCaptured", "RecordReplaces", "CloseWhileBusy"},
		"Done":         {"HostWaits"},
		"Synchronize":  {"Cancel"},
		"polling":      {"HostWaitKeepsWhatItCaptured"},
		"CopyToDevice": {"Copies"},
	} {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), variable+"="+flaw)
		out, err := cmd.CombinedOutput()
		if (err == nil) != (failures == nil) {
			t.Errorf("flaw %s: %v\n%s", flaw, err, out)
		}
		for _, name := range failures {
			if !strings.Contains(string(out), "FAIL: "+t.Name()+"/"+name+" ") {
				t.Errorf("%s passes with a flaw in %s", name, flaw)
			}
		}
	}
}
