package machine

import "github.com/allocheck/allocheck/internal/script"

// A Source supplies the steps of one run. The runner calls it from a goroutine of its own.
type Source interface {
	// Next sets all of step, or reports that there are no more.
	Next(c *Cursor, step *script.Step) bool
}

// A Cursor is a Source's view of the run that it feeds. Only the runner changes it.
type Cursor struct {
	Machine Machine
	Env     *Env
	Verbs   []Verb
	Last    Outcome     // of the step before
	Made    int         // steps made so far
	Named   script.Name // the highest name defined so far
	Unnamed []Names     // what the later rounds of each script.Loop have defined, in order
}

// Names are those from First to Last, which is below First if there are none.
type Names struct{ First, Last script.Name }

// nthName returns the name of a script's nth definition, or 0 if that is still to come.
func (c *Cursor) nthName(n uint64) script.Name {
	for _, names := range c.Unnamed {
		if n >= uint64(names.First) && n <= uint64(c.Named) {
			n += uint64(names.Last + 1 - names.First)
		}
	}
	if n > uint64(c.Named) {
		return 0
	}
	return script.Name(n)
}

// Resolve makes s the step for a move. One that defines a name gets the next when it is made.
func (c *Cursor) Resolve(m *Move, s *script.Step) {
	op, label := m.Op, &m.Label
	if op == 0 {
		i := int(m.Verb)
		if i >= len(c.Verbs) {
			i %= len(c.Verbs)
		}
		op, label = c.Verbs[i].Op, &c.Verbs[i].Label
	}
	// Most steps have no label, and to write a string costs a write barrier while the collector runs.
	if s.Op, s.Goroutine, s.Name, s.Args = op, 0, 0, (Limits{}); len(s.Label)+len(*label) > 0 {
		s.Label = *label
	}
	info := op.Info()
	if info.Role == script.Uses {
		if m.Pick.Aim != Exact {
			s.Name = c.Machine.Pick(s.Op, m.Pick)
		} else {
			s.Name = c.nthName(m.Pick.N)
		}
	}
	for i := range len(info.Args) {
		if s.Args[i] = m.Args[i].N; m.Args[i].Aim != Exact {
			s.Args[i] = c.Machine.Aim(s, i, m.Args[i])
		}
	}
}

// StepSource returns the Source of some steps, as they are.
func StepSource(steps []script.Step) Source { return (*stepSource)(&steps) }

type stepSource []script.Step

// Next takes the first step.
func (s *stepSource) Next(c *Cursor, step *script.Step) bool {
	if len(*s) == 0 {
		return false
	}
	if *step, *s = (*s)[0], (*s)[1:]; step.Op == script.Loop && len(c.Unnamed) == 0 {
		for i := range *s { // so that no round takes the name of a later step
			c.Named = max(c.Named, (*s)[i].Name)
		}
	}
	return true
}

// MoveSource returns the Source of the steps that some moves resolve to.
func MoveSource(moves []Move) Source { return (*moveSource)(&moves) }

type moveSource []Move

// Next takes the first move.
func (s *moveSource) Next(c *Cursor, step *script.Step) bool {
	if len(*s) == 0 {
		return false
	}
	c.Resolve(&(*s)[0], step)
	*s = (*s)[1:]
	return true
}
