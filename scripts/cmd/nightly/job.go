package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/allocheck/allocheck/internal/fuzzers"
)

// overrun is how long a test may take beyond its slice, to end a round and shrink what it found.
const overrun = 10 * time.Minute

func (n *night) runJob(ctx context.Context, j job, limit time.Duration) (r result, err error) {
	scratch, err := os.MkdirTemp(n.scratch, "job")
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	dir, err := shadow(j.pkg, filepath.Join(scratch, "module"))
	if err != nil {
		return r, err
	}
	before, err := savedScripts(dir)
	if err != nil {
		return r, err
	}
	program := n.programs[programKey{j.pkg, j.engine}].program
	var o fuzzers.Outcome
	if j.engine == engineTests {
		o, err = repeatTest(ctx, program, j.function, dir, limit)
	} else {
		run := &fuzzers.Run{Function: j.function, Dir: dir, Work: filepath.Join(scratch, "work"), Limit: limit, Procs: n.procs}
		if err = n.stage(j, program.CorpusDir(run)); err == nil {
			o, err = program.Fuzz(ctx, run)
		}
		if err == nil {
			r.NewInputs, err = n.harvest(j, program.CorpusDir(run))
		}
	}
	if r.Status, r.Execs = statusPassed, o.Execs; o.Failed {
		var keepErr error
		r.Status = statusFailed
		r.Failures, keepErr = n.keepFailures(j, &o, dir, before)
		err = errors.Join(err, keepErr)
	} else if r.Execs == 0 && r.NewInputs == 0 {
		r.Note = "its time was too short for it to report on any input beyond its corpus"
	}
	return r, err
}

// repeatTest runs a test with new seeds until its time is spent. props.Check takes all of the time
// in one round.
func repeatTest(ctx context.Context, program *fuzzers.Program, test, dir string, limit time.Duration) (fuzzers.Outcome, error) {
	var o fuzzers.Outcome
	for deadline := time.Now().Add(limit); ctx.Err() == nil && (o.Execs == 0 || time.Until(deadline) > limit/20); o.Execs++ {
		left := max(time.Until(deadline), time.Millisecond)
		cmd := exec.Command(program.Path, "-test.run=^"+test+"$", fmt.Sprint("-test.timeout=", left+overrun))
		cmd.Dir, cmd.Env = dir, append(os.Environ(), fmt.Sprint("ALLOCHECK_SEED=", rand.Uint32()), fmt.Sprint("ALLOCHECK_BUDGET=", left))
		var err error
		o.Exit, err = fuzzers.Supervise(ctx, cmd, left+2*overrun, time.Second, nil)
		if o.Failed = o.Failed && ctx.Err() == nil; o.Failed || err != nil {
			return o, err
		}
	}
	return o, nil
}

// shadow builds a stand-in for a package's folder, and returns its path. Relative paths lead to the
// same files as in the module, but what engines write under testdata goes to copies. So a failure
// leaves the module clean, and does not stop the next job at its first input.
func shadow(p *fuzzers.Package, root string) (string, error) {
	inside, err := filepath.Rel(p.Module.Dir, p.Dir)
	if err != nil {
		return "", err
	}
	from, to := p.Module.Dir, root
	for part := range strings.SplitSeq(filepath.Join(inside, "testdata"), string(filepath.Separator)) {
		if err := linkEntries(from, to, part); err != nil {
			return "", err
		}
		from, to = filepath.Join(from, part), filepath.Join(to, part)
	}
	written := []string{"allocheck", "fuzz", "rapid"}
	err = linkEntries(from, to, written...)
	for _, name := range written {
		if _, missing := os.Stat(filepath.Join(from, name)); missing == nil && err == nil {
			err = os.CopyFS(filepath.Join(to, name), os.DirFS(filepath.Join(from, name)))
		}
	}
	return filepath.Dir(to), err
}

// linkEntries makes the folder to, with a link to each entry of from but some.
func linkEntries(from, to string, except ...string) error {
	entries, err := readDir(from)
	if err == nil {
		err = os.MkdirAll(to, 0o777)
	}
	for _, entry := range entries {
		if err == nil && !slices.Contains(except, entry.Name()) {
			err = os.Symlink(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name()))
		}
	}
	return err
}
