// Package isolate runs a target in a child process, so that whatever kills or wedges the process is
// a failure like any other.
//
// The child is this same program, started again. It runs whole jobs on a Runner of its own, so the
// pipes between the two carry a message for each batch of runs and not for each step. Before each
// step it writes the step to a journal in memory that both share. When it dies, the parent reads the
// script from the journal and the cause from the child's last output, and starts another.
package isolate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"

	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

// A Command says how to start a child, and how to treat it.
type Command struct {
	// Kind and Argument tell the child what to serve: see Register and Asked.
	Kind, Argument string

	Args []string
	Env  []string // beside this process's own

	// OneInstance says that the target is the state of the whole process, as a malloc is. Every job
	// then gets a new child, and a violation comes with its History.
	OneInstance bool
	// Reserves says that the target may map far more than it uses, so only resident memory is capped.
	Reserves bool
	// Memory, if not 0, is the cap on memory in place of the usual one.
	Memory uint64
	// Graceful gives a child that is no longer needed some time to end by itself.
	Graceful bool
}

// MemoryVariable names the variable that sets the cap on a child's memory.
const MemoryVariable = "ALLOCHECK_MEMORY"

// memoryCap returns how much resident memory a child may gain.
func (cmd Command) memoryCap(spec *machine.Spec) (uint64, error) {
	if text := os.Getenv(MemoryVariable); text != "" {
		n, err := script.ParseNumber(text)
		if err != nil || n < 64<<20 {
			return 0, fmt.Errorf("%s: %q is not a size of at least 64MiB, such as 4GiB", MemoryVariable, text)
		}
		return min(n, 1<<50), nil
	}
	// One instance may be garbage while the next is open.
	limit := cmp.Or(cmd.Memory, 1<<30+2*min(spec.Params[script.Capacity].Max, 3<<29))
	if racebuild.Enabled {
		limit *= 3 // the detector's shadow memory
	}
	return limit, nil
}

// Spawner returns a Config.Spawn whose executors run t in children. Of c it uses StepTimeout and
// Ignore. ctx bounds the wait for a child to start.
func (cmd Command) Spawner(ctx context.Context, t machine.Target, c search.Config) func() (search.Executor, error) {
	return func() (search.Executor, error) {
		spec, err := search.Prepare(t, c)
		if err != nil {
			return nil, err
		}
		x := &executor{command: cmd, spec: spec}
		x.terms = terms{Ignore: c.Ignore, StepTimeout: cmp.Or(c.StepTimeout, run.DefaultStepTimeout)}
		if x.terms.Memory, err = cmd.memoryCap(&spec); err != nil {
			return nil, err
		}
		if err := x.ready(ctx); err != nil {
			return nil, errors.Join(err, x.Close())
		}
		return x, nil
	}
}

// Remote starts a child to ask what it serves, for a target that this process must not even load.
// The result can be run only through Spawner.
func (cmd Command) Remote(ctx context.Context) (machine.Target, error) {
	p, err := start(&cmd, terms{})
	if err != nil {
		return nil, err
	}
	defer p.end()
	if err := p.greet(ctx); err != nil {
		return nil, err
	}
	return remote(p.greeting.Spec), nil
}

type remote machine.Spec

func (r remote) Spec() (machine.Spec, error) { return machine.Spec(r), nil }

func (remote) Open(*machine.Env, script.Params) (machine.Machine, error) {
	return nil, errors.New("this target runs only in a child process")
}

// An executor is an search.Executor that keeps one child at work.
type executor struct {
	command Command
	spec    machine.Spec
	terms   terms

	child    *process // nil until the next job needs one
	spare    *process // starting in the background, once children have begun to be used up
	restarts int
}

// ready makes sure that there is a child, and that it serves the right target.
func (x *executor) ready(ctx context.Context) (err error) {
	if x.child != nil {
		return nil
	}
	p := x.spare
	if x.spare = nil; p == nil {
		if p, err = start(&x.command, x.terms); err != nil {
			return err
		}
	}
	if x.restarts > 1 {
		x.spare, _ = start(&x.command, x.terms) // if it cannot start now, that is reported when it is needed
	}
	if err = p.greet(ctx); err == nil && !reflect.DeepEqual(p.greeting.Spec, x.spec) {
		err = errors.New("the child process built another target than its parent did: the code that leads up to the check must do the same each time it runs")
	}
	if err != nil {
		p.end()
		return err
	}
	x.child = p
	return nil
}

// Execute runs a job in the child.
func (x *executor) Execute(ctx context.Context, job search.Job) (run.Result, error) {
	if err := x.ready(ctx); err != nil {
		if ctx.Err() != nil {
			err = nil
		}
		return run.Result{}, err
	}
	result, fit, err := x.child.execute(ctx, job)
	if result.Violation != nil && x.command.OneInstance {
		result.History = new(x.child.journal.history())
	}
	if !fit || x.command.OneInstance {
		x.Restart()
	}
	result.DropIgnored(x.terms.Ignore)
	return result, err
}

// Restart ends the child, unless it is as good as new.
func (x *executor) Restart() bool {
	if x.child != nil && x.child.used {
		x.child.end()
		x.child = nil
		x.restarts++
	}
	return true
}

// Close ends the children, and waits until they are gone.
func (x *executor) Close() error {
	if x.child != nil && x.command.Graceful {
		x.child.dismiss()
	}
	for _, p := range []*process{x.child, x.spare} {
		if p != nil {
			p.end()
		}
	}
	x.child, x.spare = nil, nil
	return nil
}
