package isolate

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/search"
)

const (
	startLimit = 2 * time.Minute        // for the code that leads up to the check
	exitLimit  = 3 * time.Second        // for a child to exit by itself before it is killed
	pollPeriod = 100 * time.Millisecond // how often the parent looks for a child's heartbeat
)

// A process is one child, as its parent sees it.
type process struct {
	cmd        *exec.Cmd
	settings   settings
	journal    *journal
	output     tail
	jobs       *os.File
	parentPipe *os.File
	encoder    *gob.Encoder
	replies    chan reply    // closed when no more can come
	exited     chan struct{} // closed when cmd.ProcessState is set
	info       childInfo
	used       bool // it has been given a job

	countCutShort func(*run.Tally) // Command.CutShort
}

func asError(text string) error {
	switch text {
	case "":
		return nil
	case run.ErrSkipped.Error():
		return run.ErrSkipped
	}
	return errors.New(text)
}

// execute runs a job, and reports whether the process can take another.
func (p *process) execute(ctx context.Context, job search.Job) (_ run.Result, reusable bool, _ error) {
	p.used = true
	p.output.reset()
	p.journal.clearTally()
	timeout := cmp.Or(job.Timeout, p.settings.StepTimeout)
	// A long job would fill the pipe of a child that has stopped. Sending fails only if the child is
	// dead, which await finds out.
	var sending sync.WaitGroup
	defer sending.Wait()
	sending.Go(func() { _ = p.encoder.Encode(job) })
	r, result := p.await(ctx, timeout)
	switch result {
	case cancelled:
		p.kill()
		return run.Result{Tally: p.journal.result().Tally}, false, nil
	case died, frozen:
		return p.diagnose(result, timeout), false, nil
	}
	if r.Knowledge != nil && job.Batch != nil {
		*job.Batch.Knowledge = *r.Knowledge
	}
	// What the target has told its test is only in the child's output, which is whole once the child has gone.
	// A test stays failed, so that child could judge no other job anyway.
	if r.Err == run.ErrTestFailed.Error() {
		p.kill()
		return r.Result, false, fmt.Errorf("%w; %s", run.ErrTestFailed, p.lastOutput())
	}
	if v := r.Result.Violation; v != nil && v.EndedTest == machine.TestFailed {
		p.kill()
		v.Stack = strings.TrimSpace(v.Stack + "\n\n" + p.lastOutput())
		return r.Result, false, nil
	}
	reusable = !r.NeedsRestart && r.Err == ""
	if reusable && (r.Result.Violation != nil || r.Result.Ignored != "") {
		closed, result := p.await(ctx, 0)
		reusable = result == replied && !closed.NeedsRestart
	}
	return r.Result, reusable, asError(r.Err)
}

func (p *process) lastOutput() string { return "its last output:\n" + lastLines(p.output.String(), 12) }

// A waitResult is how the wait for a reply ended.
type waitResult int

const (
	replied waitResult = iota
	died
	frozen // the heartbeat has stopped, so the child's own watchdog cannot report the hang
	cancelled
)

// await waits for the next reply. It gives up once the heartbeat has stopped for a second more than timeout.
func (p *process) await(ctx context.Context, timeout time.Duration) (reply, waitResult) {
	// Like the watchdog, this counts its own ticks, so that time spent suspended is no hang.
	ticker := time.NewTicker(pollPeriod)
	defer ticker.Stop()
	var heartbeats uint64
	for silent := time.Duration(0); silent-time.Second < timeout; {
		select {
		case r, ok := <-p.replies:
			if !ok {
				return r, died
			}
			return r, replied
		case <-ctx.Done():
			return reply{}, cancelled
		case <-ticker.C:
			if silent += pollPeriod; p.journal.heartbeats.Load() != heartbeats {
				heartbeats, silent = p.journal.heartbeats.Load(), 0
			}
		}
	}
	return reply{}, frozen
}

// reap waits for a child that is exiting, and kills it after exitLimit.
func (p *process) reap() {
	select {
	case <-p.exited:
	case <-time.After(exitLimit):
		p.kill()
	}
}

// shutDown tells the child that there are no more jobs, and lets it end by itself.
func (p *process) shutDown() {
	closeAll([]*os.File{p.jobs})
	p.reap()
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may be dead already
	<-p.exited
}

// release kills the child, and closes its pipes and its journal.
func (p *process) release() {
	p.kill()
	closeAll([]*os.File{p.jobs, p.parentPipe})
	p.journal.unmap()
}
