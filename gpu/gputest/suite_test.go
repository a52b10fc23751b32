package gputest_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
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

type flawedStream struct {
	gpu.Stream
	flaw string
}

func (s flawedStream) Wait(e gpu.Event) error {
	if s.flaw == "Wait" {
		return nil
	}
	return s.Stream.Wait(e)
}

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
