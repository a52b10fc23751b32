package isolate

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/search"
)

const (
	startLimit   = 2 * time.Minute // for the code that leads up to the check
	dismissLimit = 3 * time.Second
	pulse        = 100 * time.Millisecond // how often the parent looks for a child's heartbeat
)

// startDir is where this process started, as a child must: a test may since have moved.
var startDir, _ = os.Getwd()

// A process is one child, as its parent sees it.
type process struct {
	cmd      *exec.Cmd
	terms    terms
	journal  *journal
	output   tail
	jobs     *os.File
	lifeline *os.File
	encoder  *gob.Encoder
	replies  chan reply    // closed when no more can come
	exited   chan struct{} // closed when cmd.ProcessState is set
	greeting greeting
	used     bool
}

// start starts a child, and does not wait for it to be ready.
func start(command *Command, t terms) (_ *process, err error) {
	var ours, theirs []*os.File
	defer func() {
		closeAll(theirs)
		if err != nil {
			closeAll(ours)
			err = fmt.Errorf("cannot start a child process: %w", err)
		}
	}()
	shared, err := sharedFile(journalSize)
	if err != nil {
		return nil, err
	}
	theirs = append(theirs, shared)
	for _, toChild := range []bool{true, false, true} {
		r, w, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		if toChild {
			r, w = w, r
		}
		ours, theirs = append(ours, r), append(theirs, w)
	}
	t.OneInstance, t.Reserves = command.OneInstance, command.Reserves
	p := &process{terms: t, jobs: ours[0], lifeline: ours[2], encoder: gob.NewEncoder(ours[0]), replies: make(chan reply, 2), exited: make(chan struct{})}
	if p.cmd, err = command.prepare(); err != nil {
		return nil, err
	}
	p.cmd.ExtraFiles = []*os.File{jobsFile - 3: theirs[1], repliesFile - 3: theirs[2], journalFile - 3: shared, lifelineFile - 3: theirs[3]}
	p.cmd.Stdout, p.cmd.Stderr = &p.output, &p.output
	if p.journal, err = mapJournal(shared); err != nil {
		return nil, err
	}
	if err = p.launch(ours[1]); err != nil {
		p.journal.unmap()
		return nil, err
	}
	_ = p.encoder.Encode(t) // a child that is already dead is noticed by greet
	return p, nil
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close() // pipes and shared memory have nothing to flush
	}
}

func (c *Command) prepare() (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, c.Args...)
	cmd.Dir, cmd.SysProcAttr, cmd.WaitDelay = startDir, childAttributes(), pulse
	cmd.Env = append(cmd.Environ(), childVariable+"="+c.Kind+" "+c.Argument, "GOTRACEBACK=single",
		// A race that is only logged would be lost with the child.
		"GORACE="+os.Getenv("GORACE")+" halt_on_error=1 atexit_sleep_ms=0 log_path=stderr")
	cmd.Env = append(cmd.Env, c.Env...)
	return cmd, nil
}

// launch starts the command, and the goroutines that wait for its replies and its end.
func (p *process) launch(replies *os.File) error {
	started := make(chan error)
	go func() {
		// Linux kills the child when the thread that started it ends, so that thread is kept.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := p.cmd.Start()
		if started <- err; err == nil {
			_ = p.cmd.Wait()                                       // ProcessState says it all
			_ = replies.SetReadDeadline(time.Now().Add(5 * pulse)) // a grandchild may hold the pipe open
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		return err
	}
	go func() {
		defer close(p.replies)
		defer closeAll([]*os.File{replies})
		for decoder := gob.NewDecoder(replies); ; {
			var r reply
			if decoder.Decode(&r) != nil {
				return
			}
			p.replies <- r
		}
	}()
	return nil
}

// greet waits until the child is ready for jobs.
func (p *process) greet(ctx context.Context) error {
	select {
	case r, ok := <-p.replies:
		if p.greeting = r.Greeting; ok {
			return asError(r.Err)
		}
		p.reap()
		return fmt.Errorf("the child process %s before it reached the check; its last output:\n%s",
			howItEnded(p.cmd.ProcessState), strings.TrimSpace(lastLines(beforeStacks(p.output.String()), 20)))
	case <-time.After(startLimit):
		return fmt.Errorf("the child process did not reach the check within %v", startLimit)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func asError(text string) error {
	if text == "" {
		return nil
	}
	return errors.New(text)
}

// execute runs a job, and reports whether the process is fit for another.
func (p *process) execute(ctx context.Context, job search.Job) (_ run.Result, fit bool, _ error) {
	p.used = true
	p.output.reset()
	p.journal.clearTally()
	timeout := cmp.Or(job.Timeout, p.terms.StepTimeout)
	// A long job would fill the pipe of a child that has stopped. Sending fails only if the child is
	// dead, which await finds out.
	var sending sync.WaitGroup
	defer sending.Wait()
	sending.Go(func() { _ = p.encoder.Encode(job) })
	r, fate := p.await(ctx, timeout)
	switch fate {
	case cancelled:
		p.kill()
		return run.Result{Tally: p.journal.result().Tally}, false, nil
	case died, wedged:
		return p.autopsy(fate, timeout), false, nil
	}
	fit = !r.Worn && r.Err == ""
	if fit && (r.Result.Violation != nil || r.Result.Ignored != "") {
		tidied, fate := p.await(ctx, 0)
		fit = fate == replied && !tidied.Worn
	}
	return r.Result, fit, asError(r.Err)
}

// A fate is how the wait for a reply ended.
type fate int

const (
	replied fate = iota
	died
	wedged // not even the child's watchdog runs
	cancelled
)

func (p *process) await(ctx context.Context, timeout time.Duration) (reply, fate) {
	// Like the watchdog, this counts its own ticks, so that time spent suspended is no hang.
	ticker := time.NewTicker(pulse)
	defer ticker.Stop()
	var beats uint64
	for still := time.Duration(0); still-time.Second < timeout; {
		select {
		case r, ok := <-p.replies:
			if !ok {
				return r, died
			}
			return r, replied
		case <-ctx.Done():
			return reply{}, cancelled
		case <-ticker.C:
			if still += pulse; p.journal.beats.Load() != beats {
				beats, still = p.journal.beats.Load(), 0
			}
		}
	}
	return reply{}, wedged
}

// reap waits for a child that is on its way out, and kills it if it lingers.
func (p *process) reap() {
	select {
	case <-p.exited:
	case <-time.After(dismissLimit):
		p.kill()
	}
}

// dismiss tells the child that there are no more jobs, and lets it end by itself.
func (p *process) dismiss() {
	closeAll([]*os.File{p.jobs})
	p.reap()
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may be dead already
	<-p.exited
}

// end kills the child and releases all that it had.
func (p *process) end() {
	p.kill()
	closeAll([]*os.File{p.jobs, p.lifeline})
	p.journal.unmap()
}
