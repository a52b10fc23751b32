package nightly

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/allocheck/allocheck/internal/fuzzers"
)

func (s *shardRun) runJob(ctx context.Context, j *job, limit time.Duration) (r result, err error) {
	if j.engine == engineTests {
		return s.runTest(ctx, j, limit)
	}
	err = s.inWorkspace(j, func(w *workspace) (err error) {
		r, err = s.runFuzzer(ctx, j, w, limit)
		return err
	})
	return r, err
}

func (s *shardRun) runFuzzer(ctx context.Context, j *job, w *workspace, limit time.Duration) (r result, err error) {
	program := s.program(j)
	run := &fuzzers.Run{Function: j.function, Dir: w.dir, Work: filepath.Join(w.root, "work"), Limit: limit, Procs: s.procs}
	var o fuzzers.Outcome
	if err = s.copyCorpusIn(j, program.CorpusDir(run)); err == nil {
		o, err = program.Fuzz(ctx, run)
	}
	if err == nil {
		r.NewInputs, err = s.copyCorpusOut(j, program.CorpusDir(run))
	}
	switch r.Status, r.Execs = statusPassed, o.Execs; {
	case o.Failed:
		var keepErr error
		r.Status = statusFailed
		r.Failures, keepErr = s.keepFailures(j, w, []source{{test: j.function, output: o.Log}}, o.Log)
		err = errors.Join(err, keepErr, s.keepInputs(&r.Failures[0], o.Crashers))
	case !o.Interrupted: // a fuzzer never ends by itself
		r.Status, r.Note = statusSkipped, "it ended without fuzzing, as after f.Skip"
	case r.Execs == 0 && r.NewInputs == 0:
		r.Note = "its time was too short for it to report on any input beyond its corpus"
	}
	return r, err
}
