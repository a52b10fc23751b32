package fuzzers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A Run is one fuzz function, fuzzed for a while.
type Run struct {
	Function string
	Dir      string // the working directory
	Work     string // an empty folder for the engine's files
	Limit    time.Duration
	Procs    int    // workers; libFuzzer has one
	Seed     uint32 // for libFuzzer, where 0 is random; the others take none
	Env      []string
	Stop     func() bool // if not nil, it is polled, and true ends the run early
}

// An Outcome is what came of a Run.
type Outcome struct {
	Exit
	Execs    int64
	Crashers []string // the files of the inputs that failed
}

// CorpusDir returns the folder from which a run reads its first inputs, and to which it adds. They
// are in Go's format for the engine Native, and raw bytes for the others.
func (p *Program) CorpusDir(r *Run) string {
	if p.Engine == Native {
		return filepath.Join(r.Work, r.Function)
	}
	return filepath.Join(r.Work, "corpus")
}

// Fuzz makes a run, up to its first failure.
func (p *Program) Fuzz(ctx context.Context, r *Run) (Outcome, error) {
	if err := os.MkdirAll(p.CorpusDir(r), 0o777); err != nil {
		return Outcome{}, err
	}
	switch p.Engine {
	case Native:
		return p.native(ctx, r)
	case GoFuzz:
		return p.goFuzz(ctx, r)
	}
	return p.libFuzzer(ctx, r)
}

// How long an engine has to end after its interrupt. go-fuzz has written all that it will write, and
// would sleep for two seconds.
const (
	defaultGrace = 10 * time.Second
	goFuzzGrace  = 300 * time.Millisecond
)

func (r *Run) supervise(ctx context.Context, grace time.Duration, stop func() bool, name string, args ...string) (Outcome, error) {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = r.Dir, append(append(os.Environ(), r.Env...), functionVariable+"="+r.Function, "TMPDIR="+r.Work)
	exit, err := Supervise(ctx, cmd, r.Limit, grace, func() bool { return stop != nil && stop() || r.Stop != nil && r.Stop() })
	return Outcome{Exit: exit, Execs: lastCount(exit.Log)}, err
}

var (
	execCount    = regexp.MustCompile(`(?m)execs: (\d+)|number_of_executed_units: (\d+)`)
	writtenInput = regexp.MustCompile(`Failing input written to (\S+)`)
	// What Go prints when the end of a run races with its workers (golang/go#75804).
	spuriousEnd = regexp.MustCompile(`(?m)^--- FAIL: \S+ \(\S+\)\n\s+context (canceled|deadline exceeded)\nFAIL`)
)

func lastCount(log string) int64 {
	var n int64
	for _, match := range execCount.FindAllStringSubmatch(log, -1) {
		n, _ = strconv.ParseInt(match[1]+match[2], 10, 64) // the pattern has checked the digits
	}
	return n
}

func (p *Program) native(ctx context.Context, r *Run) (Outcome, error) {
	o, err := r.supervise(ctx, defaultGrace, nil, p.Path, "-test.run=^$", "-test.fuzz=^"+r.Function+"$", "-test.fuzzcachedir="+r.Work,
		"-test.fuzzminimizetime=0", fmt.Sprint("-test.parallel=", r.Procs))
	// An interrupt before the fuzzing has begun kills the program, which then says nothing.
	if o.Interrupted && (!strings.Contains(o.Log, "FAIL") || spuriousEnd.MatchString(o.Log)) {
		o.Failed = false
	}
	if match := writtenInput.FindStringSubmatch(o.Log); match != nil {
		o.Crashers = []string{filepath.Join(r.Dir, match[1])}
	}
	return o, err
}

// goFuzz watches the folder of crashers, since go-fuzz has no time limit of its own and goes on after a
// crash.
func (p *Program) goFuzz(ctx context.Context, r *Run) (Outcome, error) {
	outputs := func() []string { return glob(filepath.Join(r.Work, "crashers"), "*.output") }
	o, err := r.supervise(ctx, goFuzzGrace, func() bool { return len(outputs()) > 0 }, p.Driver,
		"-bin", p.Path, "-func", r.Function, "-workdir", r.Work, "-minimize", "10ms", "-timeout", "20", "-procs", strconv.Itoa(r.Procs))
	o.Failed = o.Failed && !o.Interrupted
	for _, path := range outputs() {
		output, readErr := os.ReadFile(path)
		o.Failed, o.Log, err = true, o.Log+"\n"+string(output), errors.Join(err, readErr)
		o.Crashers = append(o.Crashers, strings.TrimSuffix(path, ".output"))
	}
	return o, err
}

func (p *Program) libFuzzer(ctx context.Context, r *Run) (Outcome, error) {
	words := filepath.Join(r.Work, "dictionary")
	if err := os.WriteFile(words, p.dictionary(), 0o666); err != nil {
		return Outcome{}, err
	}
	o, err := r.supervise(ctx, defaultGrace, nil, p.Path, "-dict="+words, "-timeout=20", "-rss_limit_mb=4096", "-print_final_stats=1", "-verbosity=0", "-len_control=20",
		"-entropic_scale_per_exec_time=1", // or the few inputs with long repeats take all the time
		fmt.Sprint("-seed=", r.Seed), "-artifact_prefix="+filepath.Join(r.Work, "failed-"), p.CorpusDir(r))
	for _, path := range glob(r.Work, "failed-*") {
		if !strings.HasPrefix(filepath.Base(path), "failed-slow-unit") {
			o.Crashers = append(o.Crashers, path)
		}
	}
	o.Failed = len(o.Crashers) > 0 || o.Failed && !o.Interrupted
	return o, err
}

// glob lists the files in dir whose names match. Unlike filepath.Glob, it takes dir literally.
func glob(dir, pattern string) []string {
	entries, _ := os.ReadDir(dir) // a missing folder has none
	var paths []string
	for _, entry := range entries {
		if matched, _ := filepath.Match(pattern, entry.Name()); matched {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}
