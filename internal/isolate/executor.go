package isolate

import (
	"context"
	"errors"
	"reflect"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/search"
)

// An executor is a search.Executor that keeps one child at work.
type executor struct {
	command  Command
	spec     machine.Spec
	settings settings

	child    *process // nil until the next job needs one
	spare    *process // starting in the background, once restarts have become common
	restarts int
}

// ensureChild makes sure that there is a child, and that it serves the right target.
func (x *executor) ensureChild(ctx context.Context) (err error) {
	if x.child != nil {
		return nil
	}
	p := x.spare
	if x.spare = nil; p == nil {
		if p, err = start(&x.command, x.settings); err != nil {
			return err
		}
	}
	if x.restarts > 1 {
		x.spare, _ = start(&x.command, x.settings) // if it cannot start now, that is reported when it is needed
	}
	if err = p.waitReady(ctx); err == nil && !reflect.DeepEqual(p.info.Spec, x.spec) {
		err = errors.New("the child process built another target than its parent did: the code that leads up to the check must do the same each time it runs")
	}
	if err != nil {
		p.release()
		return err
	}
	x.child = p
	return nil
}

// Execute runs a job in the child.
func (x *executor) Execute(ctx context.Context, job search.Job) (run.Result, error) {
	if err := x.ensureChild(ctx); err != nil {
		if ctx.Err() != nil {
			err = nil
		}
		return run.Result{}, err
	}
	result, reusable, err := x.child.execute(ctx, job)
	if result.Violation != nil && x.command.OneInstance {
		history := x.child.journal.history()
		result.History = &history
	}
	if !reusable || x.command.OneInstance {
		x.Restart()
	}
	result.DropIgnored(x.settings.Ignore)
	return result, err
}

// Restart ends the child, unless it has run no job yet.
func (x *executor) Restart() bool {
	if x.child != nil && x.child.used {
		x.child.release()
		x.child = nil
		x.restarts++
	}
	return true
}

// Close ends the children, and waits until they are gone.
func (x *executor) Close() error {
	if x.child != nil && x.command.Graceful {
		x.child.shutDown()
	}
	for _, p := range []*process{x.child, x.spare} {
		if p != nil {
			p.release()
		}
	}
	x.child, x.spare = nil, nil
	return nil
}
