package fuzzers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// An Exit is how a process ended.
type Exit struct {
	Log         string // both its outputs; the middle of a long one is cut
	Failed      bool   // its status was not 0
	Interrupted bool   // it was still running at its limit
	CPU         time.Duration
}

// Supervise runs a command until it ends. It interrupts the command after limit, when ctx ends, or as soon
// as stop, if not nil, returns true. A command that is still running grace later is killed. The error is for
// a command that did not start.
func Supervise(ctx context.Context, cmd *exec.Cmd, limit, grace time.Duration, stop func() bool) (Exit, error) {
	var log logBuffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &log, &log, time.Second
	setProcessGroup(cmd)
	if err := cmd.Start(); err != nil {
		return Exit{}, err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	poll := time.NewTicker(20 * time.Millisecond)
	defer poll.Stop()
	var exit Exit
	for deadline := time.Now().Add(limit); ; {
		select {
		case err := <-ended:
			killGroup(cmd) // whatever workers it left
			exit.Log, exit.Failed = log.String(), err != nil && !errors.Is(err, exec.ErrWaitDelay)
			exit.CPU = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			return exit, nil
		case now := <-poll.C:
			switch {
			case exit.Interrupted && now.After(deadline):
				killGroup(cmd)
			case !exit.Interrupted && (now.After(deadline) || ctx.Err() != nil || stop != nil && stop()):
				exit.Interrupted, deadline = true, now.Add(grace)
				if cmd.Process.Signal(os.Interrupt) != nil {
					killGroup(cmd)
				}
			}
		}
	}
}

// Output runs a command in dir, and returns what it printed. An error includes its standard error.
func Output(ctx context.Context, dir, name string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w\n%s", filepath.Base(name), args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}
