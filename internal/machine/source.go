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
}

// Resolve makes s the step for a move. One that defines a name gets the next when it is made.
func (c *Cursor) Resolve(m *Move, s *script.Step) {
	*s = script.Step{}
	s.Op, s.Label = m.Op, m.Label
	if m.Op == 0 {
		i := int(m.Verb)
		if i >= len(c.Verbs) {
			i %= len(c.Verbs)
		}
		s.Op, s.Label = c.Verbs[i].Op, c.Verbs[i].Label
	}
	info := s.Op.Info()
	if info.Role == script.Uses {
		if m.Pick.Aim != Exact {
			s.Name = c.Machine.Pick(s.Op, m.Pick)
		} else if m.Pick.N <= uint64(c.Named) {
			s.Name = script.Name(m.Pick.N)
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
func (s *stepSource) Next(_ *Cursor, step *script.Step) bool {
	if len(*s) == 0 {
		return false
	}
	*step, *s = (*s)[0], (*s)[1:]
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
