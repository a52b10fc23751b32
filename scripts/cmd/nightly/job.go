package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/allocheck/allocheck/internal/fuzzers"
)

// graceTime is how long a test may take beyond its share of the time, to end a round and shrink what it found.
const graceTime = 10 * time.Minute

func (s *shardRun) runJob(ctx context.Context, j job, limit time.Duration) (r result, err error) {
	scratch, err := os.MkdirTemp(s.scratch, "job")
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	dir, err := mirrorPackage(j.pkg, filepath.Join(scratch, "module"))
	if err != nil {
		return r, err
	}
	before, err := savedScripts(dir)
	if err != nil {
		return r, err
	}
	program := s.programs[programKey{j.pkg, j.engine}].program
	var o fuzzers.Outcome
	if j.engine == engineTests {
		o, err = repeatTest(ctx, program, j.function, dir, limit)
	} else {
		run := &fuzzers.Run{Function: j.function, Dir: dir, Work: filepath.Join(scratch, "work"), Limit: limit, Procs: s.procs}
		if err = s.copyCorpusIn(j, program.CorpusDir(run)); err == nil {
			o, err = program.Fuzz(ctx, run)
		}
		if err == nil {
			r.NewInputs, err = s.copyCorpusOut(j, program.CorpusDir(run))
		}
	}
	if r.Status, r.Execs = statusPassed, o.Execs; o.Failed {
		var keepErr error
		r.Status = statusFailed
		r.Failures, keepErr = s.keepFailures(j, &o, dir, before)
		err = errors.Join(err, keepErr)
	} else if r.Execs == 0 && r.NewInputs == 0 {
		r.Note = "its time was too short for it to report on any input beyond its corpus"
	}
	return r, err
}

// repeatTest runs a test with new seeds until its time is up. props.Check takes all of the time
// in one round.
func repeatTest(ctx context.Context, program *fuzzers.Program, test, dir string, limit time.Duration) (fuzzers.Outcome, error) {
	var o fuzzers.Outcome
	for deadline := time.Now().Add(limit); ctx.Err() == nil && (o.Execs == 0 || time.Until(deadline) > limit/20); o.Execs++ {
		left := max(time.Until(deadline), time.Millisecond)
		cmd := exec.Command(program.Path, "-test.run=^"+test+"$", fmt.Sprint("-test.timeout=", left+graceTime))
		cmd.Dir, cmd.Env = dir, append(os.Environ(), fmt.Sprint("ALLOCHECK_SEED=", rand.Uint32()), fmt.Sprint("ALLOCHECK_BUDGET=", left))
		var err error
		o.Exit, err = fuzzers.Supervise(ctx, cmd, left+2*graceTime, time.Second, nil)
		if o.Failed = o.Failed && ctx.Err() == nil; o.Failed || err != nil {
			return o, err
		}
	}
	return o, nil
}
