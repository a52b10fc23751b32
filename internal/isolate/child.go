package isolate

import (
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/search"
)

// childRequest is the kind and argument that this process was started with, or "" if it is no child.
var childRequest = initChild()

// initChild returns childRequest. In a child it also arranges to exit when the parent does. It runs while
// packages are initialised, before any of the program's own code.
func initChild() string {
	text := os.Getenv(childVariable)
	if text == "" || !inherit(jobsFile, repliesFile, journalFile, parentPipeFile) {
		return ""
	}
	_ = os.Unsetenv(childVariable) // it cannot fail; a process that the target starts is no child of ours
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(parentPipeFile, "parent"))
		exitNow()
	}()
	return text
}

// Asked returns the Argument of the Command, if this process is a child of the given kind.
func Asked(kind string) (argument string, ok bool) { return strings.CutPrefix(childRequest, kind+" ") }

// Register makes the program serve as a child of the given kind. It is for an init function, and in
// such a child it does not return.
func Register(kind string, open func(argument string) (machine.Target, error)) {
	argument, ok := Asked(kind)
	if !ok {
		return
	}
	if t, err := open(argument); err != nil {
		_ = gob.NewEncoder(os.NewFile(repliesFile, "replies")).Encode(reply{Err: err.Error()}) // there is nobody else to tell
	} else {
		// The goroutine of an init function is locked to its thread, which would cost each run two
		// switches of thread.
		var serving sync.WaitGroup
		serving.Go(func() { Serve(t, run.Config{}) })
		serving.Wait()
	}
	os.Exit(0)
}

// Serve runs the parent's jobs on t until there are no more. Of c it takes what belongs to this process's
// test, and the rest from the parent.
func Serve(t machine.Target, c run.Config) {
	s := &server{jobs: gob.NewDecoder(os.NewFile(jobsFile, "jobs")), replies: gob.NewEncoder(os.NewFile(repliesFile, "replies"))}
	if err := s.open(t, c); err != nil {
		s.send(reply{Err: err.Error()})
		return
	}
	s.send(reply{Info: childInfo{Spec: *s.executor.Spec(), Code: codeMappings()}})
	for {
		var job search.Job
		if s.jobs.Decode(&job) != nil {
			return
		}
		s.run(job)
	}
}

// A server is the child's side of the protocol.
type server struct {
	jobs     *gob.Decoder
	replies  *gob.Encoder
	settings settings
	executor *search.InProcess
	monitor  *monitor
}

func (s *server) open(t machine.Target, c run.Config) error {
	if err := s.jobs.Decode(&s.settings); err != nil {
		return fmt.Errorf("the child process cannot hear its parent: %w", err)
	}
	j, err := mapJournal(os.NewFile(journalFile, "journal"))
	if err != nil {
		return fmt.Errorf("the child process cannot map its journal: %w", err)
	}
	c.StepTimeout, c.Ignore, c.Journal = s.settings.StepTimeout, s.settings.Ignore, j
	if s.executor, err = search.NewInProcess(t, c); err != nil {
		return err
	}
	j.keepAll = s.settings.OneInstance
	s.monitor = startMonitor(j.journalData, s.executor.Spec(), s.settings.Reserves)
	return nil
}

func (s *server) run(job search.Job) {
	if job.Memory == 0 || job.Memory > s.settings.Memory {
		job.Memory = s.settings.Memory
	}
	s.monitor.setCap(job.Memory)
	result, err := s.executor.Do(context.Background(), job)
	broken := result.Ignored
	if result.Violation != nil {
		broken = result.Violation.Rule
	}
	// After a memory fault the process's state cannot be trusted. A process that has grown is replaced too,
	// so that small leaks from many jobs do not add up to the cap.
	r := reply{Result: result, NeedsRestart: broken == machine.RuleCrash || s.settings.OneInstance || result.Scheduling.LeftGoroutines || s.monitor.gained.Load() > job.Memory/3}
	if job.Batch != nil {
		r.Knowledge = job.Batch.Knowledge
	}
	if err != nil {
		r.Err = err.Error()
	}
	if s.send(r); broken != "" && !r.NeedsRestart {
		s.send(reply{NeedsRestart: !s.executor.CloseFailed()})
	}
}

func (s *server) send(r reply) {
	if s.replies.Encode(r) != nil {
		exitNow() // the parent has gone
	}
}
