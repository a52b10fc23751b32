package isolate

import (
	"math/bits"
	"os"
	"sync/atomic"
	"unsafe"

	"github.com/allocheck/allocheck/internal/interleave/sched"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
)

// A journal is a run.Journal in memory that parent and child share. The child writes it. The
// parent reads only the heartbeat while a job runs, and trusts no index, since a wild write may
// have landed anywhere.
type journal struct {
	*journalData
	memory []byte

	keepAll bool             // the steps of earlier runs stay
	labels  map[string]label // those already in journalData.text
	used    uint32           // of that text
}

// A journalData is the shared memory. It holds no pointers, and only the pages in use take any room.
type journalData struct {
	heartbeats atomic.Uint64 // counts up while the child's runtime is alive
	overCap    atomic.Uint64 // the cap on memory, if the child ended itself for passing it
	confined   atomic.Bool   // the child is inside MayFill
	cutShort   atomic.Bool   // the child ended itself because a fill took too much time or memory

	tally        run.Tally // of the job, as the run began
	params       script.Params
	first, count uint32 // the run is steps[first:count]
	given        uint32 // how many of those came before the teardown
	numSwitches  uint32
	switches     [sched.MostChoices]script.Switch
	text         [1 << 20]byte
	steps        [maxSteps]entry
}

// maxSteps is the longest script, or what fits a 32-bit address space.
const maxSteps = script.MaxSteps >> ((64 - bits.UintSize) / 8)

const journalSize = int(unsafe.Sizeof(journalData{}))

type entry struct {
	args       [script.MaxArgs]uint64
	label      label
	name       script.Name
	op         script.Op
	goroutine  uint8
	firstOfRun bool // the first step of a run
}

type label struct{ at, end uint32 }

func mapJournal(file *os.File) (*journal, error) {
	memory, err := mapShared(file, journalSize)
	if err != nil {
		return nil, err
	}
	// Sound because the mapping is page-aligned and as long as a journalData, which has no pointers.
	return &journal{journalData: (*journalData)(unsafe.Pointer(&memory[0])), memory: memory, labels: map[string]label{}}, nil
}

func (j *journal) unmap() {
	j.journalData = nil
	unmapShared(j.memory)
}

// Open begins a run.
func (j *journal) Open(p script.Params, tally *run.Tally) {
	if !j.keepAll {
		j.count = 0
	}
	j.tally, j.params, j.first, j.given, j.numSwitches = *tally, p, j.count, 0, 0
}

// Step sets step i of the run.
func (j *journal) Step(i int, s script.Step, given bool) {
	at := min(j.first+uint32(i), maxSteps-1)
	j.steps[at] = entry{args: s.Args, name: s.Name, op: s.Op, goroutine: s.Goroutine, firstOfRun: i == 0}
	if s.Label != "" {
		j.steps[at].label = j.intern(s.Label)
	}
	if j.count = at + 1; given {
		j.given = uint32(i) + 1
	} else {
		j.given = min(j.given, uint32(i))
	}
}

// Switch adds to the run's schedule.
func (j *journal) Switch(w script.Switch) {
	if j.numSwitches < uint32(len(j.switches)) {
		j.switches[j.numSwitches] = w
		j.numSwitches++
	}
}

func (j *journal) intern(text string) label {
	l, ok := j.labels[text]
	if !ok {
		l = label{j.used, j.used + uint32(copy(j.text[j.used:], text))}
		j.labels[text], j.used = l, l.end
	}
	return l
}

// clearTally keeps a child that dies between jobs from having its last job counted twice.
func (j *journal) clearTally() { j.tally = run.Tally{} }

// result returns the run that the child was in, and the tally of its job.
func (j *journal) result() run.Result {
	r := run.Result{Script: j.read(j.first), Tally: j.tally}
	r.Script.Schedule.Switches = append(r.Script.Schedule.Switches, j.switches[:min(j.numSwitches, uint32(len(j.switches)))]...)
	r.Given = int(min(j.given, uint32(len(r.Script.Steps))))
	r.Tally.Runs = max(r.Tally.Runs, 1)
	for _, step := range r.Script.Steps {
		r.Tally.Ops++
		r.Tally.Steps[step.Op]++
	}
	return r
}

// history returns every run that the journal has kept, as one script.
func (j *journal) history() script.Script { return j.read(0) }

func (j *journal) read(from uint32) script.Script {
	s := script.Script{Params: j.params}
	count := min(j.count, maxSteps)
	var base, top script.Name // each run's names start again from 1
	for _, e := range j.steps[min(from, count):count] {
		if e.firstOfRun {
			base, s.Steps = top, withoutTeardown(s.Steps)
		}
		if !e.op.Known() || e.goroutine > script.MaxGoroutines || e.name > script.MaxSteps || e.label.at > e.label.end || e.label.end > uint32(len(j.text)) {
			continue
		}
		step := script.Step{Op: e.op, Goroutine: e.goroutine, Args: e.args, Label: string(j.text[e.label.at:e.label.end])}
		if e.name != 0 {
			step.Name = base + e.name
		}
		top = max(top, step.Name)
		s.Steps = append(s.Steps, step)
	}
	return s
}

// withoutTeardown takes a script.Teardown from the end of a run, since it would end a script of several.
func withoutTeardown(steps []script.Step) []script.Step {
	for i := max(len(steps)-2, 0); i < len(steps); i++ {
		if steps[i].Op == script.Teardown {
			return steps[:i]
		}
	}
	return steps
}
