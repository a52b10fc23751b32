package isolate

import (
	"time"

	"github.com/allocheck/allocheck/internal/generate/guide"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
)

// The messages are gob. The parent sends settings, and the child replies with its childInfo. Then each
// search.Job gets a reply. One that broke a rule gets a second, which holds only NeedsRestart, once the
// broken instance has been closed.

// The files that a child inherits.
const (
	jobsFile = 3 + iota
	repliesFile
	journalFile
	parentPipeFile // never written to: the child reads EOF when the parent exits
)

// childVariable holds a child's kind and argument, with a space between.
const childVariable = "ALLOCHECK_CHILD"

// settings hold for all the jobs of a child.
type settings struct {
	Ignore      []machine.Rule
	StepTimeout time.Duration
	Memory      uint64
	OneInstance bool
	Reserves    bool
}

// childInfo is what a child reports once it is ready for jobs.
type childInfo struct {
	Spec machine.Spec
	Code []mapping // where its machine code lies
}

type reply struct {
	Info         childInfo
	Result       run.Result
	Knowledge    *guide.Knowledge // that of the job's batch, as the job has left it
	Err          string
	NeedsRestart bool // the process should not be given another job
}
