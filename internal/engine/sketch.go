package engine

import (
	"slices"
	"sync"

	"github.com/allocheck/allocheck/internal/script"
)

// A Picture is what a run looked like, step by step.
type Picture struct {
	Notes []string // by step: "at 32"
	Size  uint64   // of the region, or 0 if none is known
	// Offsets is set where messages give places as offsets, which start at Base, and not as addresses.
	Offsets bool
	Base    uint64
	Spans   []Span

	Calls    []Call // the history of a step that ran goroutines
	CallStep int    // which step that was
}

// A Span is the stay of a block at one place.
type Span struct {
	Name     script.Name
	Lo, Hi   uint64 // [Lo, Hi), from the start of the region; either may have wrapped round
	From, To int    // placed by step From and gone with step To, which is -1 if it stays
}

// A Call is one call in a concurrent history.
type Call struct {
	Lane       int   // the goroutine
	Start, End int64 // on any clock that the calls share; End is -1 if it never returned
	Text       string
	Blamed     bool
}

// A Sketch records a Picture. It has a lock because a hung step may come back to it at any time.
type Sketch struct {
	mu      sync.Mutex
	picture Picture
	step    int
	open    map[script.Name]int // index in Spans
}

func (s *Sketch) moveTo(step int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A skipped step gives its number to the next, which must not inherit its note.
	s.step, s.picture.Notes = step, s.picture.Notes[:min(step, len(s.picture.Notes))]
}

// Note sets the comment beside the current step.
func (s *Sketch) Note(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.picture.Notes) <= s.step {
		s.picture.Notes = append(s.picture.Notes, "")
	}
	s.picture.Notes[s.step] = text
}

// Region gives the size of the region.
func (s *Sketch) Region(size uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.picture.Size, s.picture.Offsets = size, true
}

// Offsets says that places are told as offsets, and that the first is base.
func (s *Sketch) Offsets(base uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.picture.Base, s.picture.Offsets = base, true
}

// Place puts a block at [lo, hi) from the current step on.
func (s *Sketch) Place(name script.Name, lo, hi uint64) {
	s.Remove(name)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil {
		s.open = map[script.Name]int{}
	}
	s.open[name] = len(s.picture.Spans)
	s.picture.Spans = append(s.picture.Spans, Span{name, lo, hi, s.step, -1})
}

// Remove ends a block's stay with the current step.
func (s *Sketch) Remove(name script.Name) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i, ok := s.open[name]; ok {
		s.picture.Spans[i].To = s.step
		delete(s.open, name)
	}
}

// History sets the calls of the concurrent history to show.
func (s *Sketch) History(calls []Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.picture.Calls, s.picture.CallStep = calls, s.step
}

func (s *Sketch) snapshot() Picture {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.picture
	p.Notes, p.Spans, p.Calls = slices.Clone(p.Notes), slices.Clone(p.Spans), slices.Clone(p.Calls)
	return p
}
