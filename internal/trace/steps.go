package trace

import (
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/script"
)

// Steps turns a device's events into the steps of a script. No name is used twice.
type Steps struct {
	// Without Realloc a block is resized as a program would do it: by an alloc, and then a free.
	// Without Aligned a request loses its alignment.
	NoRealloc, NoAligned bool

	cursor *Cursor
	names  []script.Name // by block
	named  script.Name
	moved  script.Name // a block that has been resized by an alloc, and is freed next
}

// Steps returns the device's steps, before the first.
func (d *Device) Steps() *Steps {
	return &Steps{cursor: d.Cursor(), names: make([]script.Name, d.Blocks)}
}

// Next returns the next step, or false after the last.
func (s *Steps) Next() (script.Step, bool) {
	if old := s.moved; old != 0 {
		s.moved = 0
		return script.Step{Op: blockdef.Free, Name: old}, true
	}
	var e Event
	if !s.cursor.Next(&e) {
		return script.Step{}, false
	}
	if s.NoAligned {
		e.Align = 0
	}
	if e.Kind == Realloc && s.NoRealloc {
		e.Kind, s.moved = Alloc, s.names[e.Block]
	}
	if e.Kind == Alloc {
		s.named++
		s.names[e.Block] = s.named
	}
	return e.Step(s.names[e.Block]), true
}

// Line returns where the file has the event behind the last step; see Format.Unit.
func (s *Steps) Line() int { return s.cursor.line }

// Step returns the event as a step on the block called name.
func (e Event) Step(name script.Name) script.Step {
	step := script.Step{Op: blockdef.Alloc, Name: name, Args: [script.MaxArgs]uint64{e.Size, e.Align}}
	switch {
	case e.Kind == Realloc:
		step.Op = blockdef.Realloc
	case e.Kind == Free:
		step.Op = blockdef.Free
	case e.Align != 0:
		step.Op = blockdef.Aligned
	}
	return step
}
