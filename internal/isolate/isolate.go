// Package isolate runs a target in a child process, so that whatever kills or freezes the process is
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

	Path string // of the program, if it is not this one
	Args []string
	Env  []string // beside this process's own

	// OneInstance says that the target is the state of the whole process, as a malloc is. Every job
	// then gets a new child, and a violation comes with its History.
	OneInstance bool
	// Reserves says that the target may map far more than it uses, so only resident memory is capped.
	Reserves bool
	// Memory, if not 0, is the cap on memory in place of the usual one.
	Memory uint64
	// CutShort, which a target that calls MayFill needs, counts in a job's tally a run that was cut short.
	CutShort func(*run.Tally)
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
		x.settings = settings{Ignore: c.Ignore, StepTimeout: cmp.Or(c.StepTimeout, run.DefaultStepTimeout)}
		if x.settings.Memory, err = cmd.memoryCap(&spec); err != nil {
			return nil, err
		}
		if err := x.ensureChild(ctx); err != nil {
			return nil, errors.Join(err, x.Close())
		}
		return x, nil
	}
}

// Remote starts a child to ask what it serves, for a target that this process must not even load.
// The result can be run only through Spawner.
func (cmd Command) Remote(ctx context.Context) (machine.Target, error) {
	p, err := start(&cmd, settings{})
	if err != nil {
		return nil, err
	}
	defer p.release()
	if err := p.waitReady(ctx); err != nil {
		return nil, err
	}
	return remote(p.info.Spec), nil
}

type remote machine.Spec

func (r remote) Spec() (machine.Spec, error) { return machine.Spec(r), nil }

func (remote) Open(*machine.Env, script.Params) (machine.Machine, error) {
	return nil, errors.New("this target runs only in a child process")
}
