package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/allocheck/allocheck/internal/base/atomicfile"
	"github.com/allocheck/allocheck/internal/fuzzers"
	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/wire"
	"github.com/allocheck/allocheck/props"
)

// fuzzFunction is the fuzz function whose target ALLOCHECK_TARGET names.
const fuzzFunction = "FuzzNamed"

// A request is one try, as a child process gets it.
type request struct {
	Defect, Engine string
	Seed           uint64
	Limit          time.Duration
	Shrink         bool
}

// A result is what came of a try.
type result struct {
	Found bool
	CPU   time.Duration // up to the find
	Steps int           // after shrinking; 0 if it was not shrunk
	Rule  props.Rule    // empty for the plain test
}

// try makes a cell's next try, in a process and a folder of its own.
func (b *board) try(ctx context.Context, c *cell) error {
	start := time.Now()
	dir, err := os.MkdirTemp(b.scratch, "try")
	if err != nil {
		return err
	}
	req := request{
		Defect: c.defect.Name, Engine: c.engine, Seed: uint64(len(c.tries) + 1), Limit: b.limit,
		Shrink: len(c.finds()) < b.shrinks,
	}
	if c.defect.Fatal {
		req.Limit *= 10 // it takes a while to run out of memory or stack
	}
	var r result
	if program := b.programs[c.engine]; program != nil {
		r, err = tryFuzzer(ctx, program, req, dir)
	} else {
		r, err = tryChild(ctx, req, dir)
	}
	if ctx.Err() != nil {
		return nil //nolint:nilerr // an interrupted try does not count
	}
	if r.Rule != "" && !slices.Contains(c.defect.Rules, r.Rule) {
		fmt.Fprintf(os.Stderr, "%s caught %s by the rule %s, which is not among %v\n", c.engine, c.defect.Name, r.Rule, c.defect.Rules)
	}
	c.tries, c.elapsed = append(c.tries, r), c.elapsed+time.Since(start)
	if err = errors.Join(err, os.RemoveAll(dir)); err != nil {
		return fmt.Errorf("%s on %s, seed %d: %w", c.engine, c.defect.Name, req.Seed, err)
	}
	return nil
}

func tryChild(ctx context.Context, req request, dir string) (result, error) {
	self, err := os.Executable()
	if err != nil {
		return result{}, err
	}
	text, err := json.Marshal(req)
	if err != nil {
		return result{}, err
	}
	cmd := exec.Command(self)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), tryVariable+"="+string(text),
		fmt.Sprint("RAPID_SEED=", req.Seed<<40), "RAPID_CHECKS=100000000", "RAPID_NOFAILFILE=true")
	exit, err := fuzzers.Supervise(ctx, cmd, time.Minute+10*req.Limit, time.Second, nil)
	var r result
	if _, line, ok := strings.Cut(exit.Log, resultPrefix); ok {
		return r, json.NewDecoder(strings.NewReader(line)).Decode(&r)
	}
	if err == nil && !exit.Interrupted {
		// The defect killed the process, as a race can. That is a find, but there is no script.
		r.Found, r.CPU = strings.Contains(exit.Log, "fatal error: "), exit.CPU
		if !r.Found {
			err = errors.New(exit.Log)
		}
	}
	return r, err
}

// tryFuzzer starts from the seeds that any target gets. To shrink, it stops the fuzzer once a failure has its
// page, since the script is saved before it is shrunk too. So the time includes the start of the fuzzer and any shrinking.
func tryFuzzer(ctx context.Context, program *fuzzers.Program, req request, dir string) (result, error) {
	folder := filepath.Join(dir, report.TestDir(fuzzFunction))
	pattern := "*" + report.Extension
	if req.Shrink {
		pattern = "*.html"
	}
	drawn := func() bool {
		pages, _ := fs.Glob(os.DirFS(folder), pattern) // which is well formed
		return len(pages) > 0
	}
	run := &fuzzers.Run{
		Function: fuzzFunction, Dir: dir, Work: filepath.Join(dir, "work"), Limit: 2 * req.Limit, Procs: 1, Seed: uint32(req.Seed),
		Env: []string{"ALLOCHECK_TARGET=defect/" + req.Defect}, Stop: drawn,
	}
	if program.Engine != fuzzers.Native { // which adds them by itself
		for _, seed := range program.Engine.Seeds() {
			if err := atomicfile.Write(filepath.Join(program.CorpusDir(run), wire.FileName(seed)), seed); err != nil {
				return result{}, err
			}
		}
	}
	o, err := program.Fuzz(ctx, run)
	if err != nil {
		return result{}, err
	}
	r := result{CPU: o.CPU}
	if err := r.readSaved(folder); err != nil {
		return r, err
	}
	if !req.Shrink {
		r.Steps = 0
	}
	saved := r.Rule != ""
	if o.Failed && len(o.Crashers) == 0 && !saved {
		return r, errors.New(o.Log)
	}
	r.Found = saved || o.Failed
	return r, nil
}

// readSaved takes the rule and the steps from the shortest script saved in dir, if there is one. go-fuzz goes
// on after a failure, and may have saved another that it had no time to shrink.
func (r *result) readSaved(dir string) error {
	paths, err := report.Saved(dir)
	for i, path := range paths {
		s, err := script.ParseFile(path)
		if err != nil {
			return err
		}
		if i == 0 || len(s.Steps) < r.Steps {
			r.Steps, r.Rule = len(s.Steps), props.Rule(report.RuleOfFile(path))
		}
	}
	return err
}
