package machine

import (
	"slices"
	"sync"

	"github.com/allocheck/allocheck/internal/script"
)

// A Picture is what a run looked like, step by step.
type Picture struct {
	Notes    []string  // by step: "at 32"
	Outcomes []Outcome // by step, up to the last that returned
	Size     uint64    // of the region, or 0 if none is known
	// Offsets is set where messages give places as offsets, which start at Base, and not as addresses.
	Offsets bool
	Base    uint64
	Spans   []Span

	Calls    []Call // the history of a step that ran goroutines
	CallStep int    // which step that was
	// GaveUp names the waiters that returned the error of their context.
	GaveUp []script.Name

	// Story is what happened under a Scheduler, in order.
	Story []Moment

	// StepLanes, for a kind that has neither blocks nor goroutines, names the lane that each step is drawn in.
	StepLanes []string

	// Folds has, by step, what each script.Loop and script.Teardown stands for.
	Folds map[int]Fold
	// Reached has, by step, the name that a step was made on, where a loop has made that another than its own.
	Reached map[int]script.Name
}

// A Span is a block at one place, for as long as it stays there.
type Span struct {
	Name     script.Name
	Lo, Hi   uint64 // [Lo, Hi), from the start of the region; either may have wrapped round
	From, To int    // placed by step From and gone with step To, which is -1 if it stays
}

// A Call is one call in a concurrent history.
type Call struct {
	Goroutine  int   // counted from 0; the page gives each a lane
	Start, End int64 // on any clock that the calls share; End is -1 if it never returned
	Text       string
	Blamed     bool
}

// A PictureBuilder records a Picture. It has a lock because a hung step may come back to it at any time.
type PictureBuilder struct {
	mu      sync.Mutex
	picture Picture
	step    int
	group   int                 // the first step of the last group
	open    map[script.Name]int // index in Spans
	folders map[int]*folder     // by step
}

// MoveTo is how the runner says which step is about to be made.
func (b *PictureBuilder) MoveTo(step int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	// A skipped step gives its number to the next, which must not inherit its note.
	b.step, b.picture.Notes = step, b.picture.Notes[:min(step, len(b.picture.Notes))]
	b.picture.StepLanes = b.picture.StepLanes[:min(step, len(b.picture.StepLanes))]
}

// Ended is how the runner says what became of a step that it keeps.
func (b *PictureBuilder) Ended(outcome Outcome) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.picture.Outcomes = append(b.picture.Outcomes, outcome)
}

// Note sets the comment beside the current step.
func (b *PictureBuilder) Note(text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.picture.Notes) <= b.step {
		b.picture.Notes = append(b.picture.Notes, "")
	}
	b.picture.Notes[b.step] = text
}

// BeginGroup is how the runner says that the steps from first on are about to be made at once.
func (b *PictureBuilder) BeginGroup(first int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.group = first
}

// MoveInGroup makes step i of that group the current step.
func (b *PictureBuilder) MoveInGroup(i int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.step = b.group + i
}

// mostMoments is far more than anyone would read.
const mostMoments = 1000

// Tell adds to the story.
func (b *PictureBuilder) Tell(m Moment) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.picture.Story = append(b.picture.Story[:min(len(b.picture.Story), mostMoments-1)], m)
}

// GiveUp records that a waiter has returned the error of its context.
func (b *PictureBuilder) GiveUp(name script.Name) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.picture.GaveUp = append(b.picture.GaveUp, name)
}

// StepLane puts the current step in a lane. A machine that calls it does so for every step.
func (b *PictureBuilder) StepLane(name string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.picture.StepLanes) < b.step { // the runner's own steps have none
		b.picture.StepLanes = append(b.picture.StepLanes, "")
	}
	b.picture.StepLanes = append(b.picture.StepLanes, name)
}

// Region gives the size of the region.
func (b *PictureBuilder) Region(size uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.picture.Size, b.picture.Offsets = size, true
}

// Offsets says that places are told as offsets, and that the first is base.
func (b *PictureBuilder) Offsets(base uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.picture.Base, b.picture.Offsets = base, true
}

// Place puts a block at [lo, hi) from the current step on.
func (b *PictureBuilder) Place(name script.Name, lo, hi uint64) {
	b.Remove(name)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open == nil {
		b.open = map[script.Name]int{}
	}
	b.open[name] = len(b.picture.Spans)
	b.picture.Spans = append(b.picture.Spans, Span{name, lo, hi, b.step, -1})
}

// Remove ends a block's span with the current step.
func (b *PictureBuilder) Remove(name script.Name) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i, ok := b.open[name]; ok {
		b.picture.Spans[i].To = b.step
		delete(b.open, name)
	}
}

// History sets the calls of the concurrent history to show.
func (b *PictureBuilder) History(calls []Call) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.picture.Calls, b.picture.CallStep = calls, b.step
}

// Snapshot returns a copy of the picture so far.
func (b *PictureBuilder) Snapshot() Picture {
	b.mu.Lock()
	defer b.mu.Unlock()
	p := b.picture
	p.Notes, p.Spans, p.Calls = slices.Clone(p.Notes), slices.Clone(p.Spans), slices.Clone(p.Calls)
	p.Outcomes, p.GaveUp, p.StepLanes = slices.Clone(p.Outcomes), slices.Clone(p.GaveUp), slices.Clone(p.StepLanes)
	p.Story = slices.Clone(p.Story)
	b.addFolds(&p)
	return p
}
