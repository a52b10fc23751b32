package isolate

import (
	"time"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
)

// The parent sends terms, and the child answers with a greeting. Then each search.Job gets a reply,
// and one that broke a rule gets a second, empty reply once the broken instance has been closed.

// The files that a child inherits.
const (
	jobsFile = 3 + iota
	repliesFile
	journalFile
	lifelineFile // never written to: it ends when the parent does
)

// childVariable holds a child's kind and argument, with a space between.
const childVariable = "ALLOCHECK_CHILD"

type terms struct {
	Ignore      []machine.Rule
	StepTimeout time.Duration
	Memory      uint64
	OneInstance bool
	Reserves    bool
}

type greeting struct {
	Spec machine.Spec
	Code []mapping // where its machine code lies
}

type reply struct {
	Greeting greeting
	Result   run.Result
	Err      string
	Worn     bool // the process should not be given another job
}
