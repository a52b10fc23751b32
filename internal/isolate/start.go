package isolate

import (
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"
)

// StartDir is the working directory that this process began with. Children start there too, since a test may
// have changed it.
var StartDir, _ = os.Getwd()

// start starts a child, and does not wait for it to be ready.
func start(command *Command, s settings) (_ *process, err error) {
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
	s.OneInstance, s.Reserves = command.OneInstance, command.Reserves
	p := &process{settings: s, jobs: ours[0], parentPipe: ours[2], encoder: gob.NewEncoder(ours[0]), replies: make(chan reply, 2), exited: make(chan struct{})}
	p.countCutShort = command.CutShort
	if p.cmd, err = command.prepare(); err != nil {
		return nil, err
	}
	p.cmd.ExtraFiles = []*os.File{jobsFile - 3: theirs[1], repliesFile - 3: theirs[2], journalFile - 3: shared, parentPipeFile - 3: theirs[3]}
	p.cmd.Stdout, p.cmd.Stderr = &p.output, &p.output
	if p.journal, err = mapJournal(shared); err != nil {
		return nil, err
	}
	if err = p.launch(ours[1]); err != nil {
		p.journal.unmap()
		return nil, err
	}
	_ = p.encoder.Encode(s) // a child that is already dead is noticed by waitReady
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
	cmd := exec.Command(cmp.Or(c.Path, self), c.Args...)
	cmd.Dir, cmd.SysProcAttr, cmd.WaitDelay = StartDir, childAttributes(), pollPeriod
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
			_ = p.cmd.Wait()                                            // the error adds nothing to ProcessState
			_ = replies.SetReadDeadline(time.Now().Add(5 * pollPeriod)) // a grandchild may hold the pipe open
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

// waitReady waits until the child is ready for jobs.
func (p *process) waitReady(ctx context.Context) error {
	select {
	case r, ok := <-p.replies:
		if p.info = r.Info; ok {
			return asError(r.Err)
		}
		p.reap()
		return fmt.Errorf("the child process %s before it reached the check; its last output:\n%s",
			describeExit(p.cmd.ProcessState), strings.TrimSpace(lastLines(beforeStacks(p.output.String()), 20)))
	case <-time.After(startLimit):
		return fmt.Errorf("the child process did not reach the check within %v", startLimit)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
