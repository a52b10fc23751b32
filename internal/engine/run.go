package engine

import (
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/allocheck/allocheck/internal/script"
)

// A lane is the goroutine that calls the target, and all that it writes.
//
// The watchdog may take the lane over while it is inside a call. So the lane writes its fields only
// between calls, and the machine writes only env and its own state.
type lane struct {
	target  Target
	spec    *Spec
	journal Journal
	forget  bool // keep no log
	most    int  // steps in a run

	calls atomic.Int64 // odd inside a call; abandoned once the watchdog has taken over
	stop  atomic.Bool  // take no more steps from the source

	done chan struct{} // closed when the goroutine has ended
	id   atomic.Int64  // of the goroutine, if stacks are wanted

	env       Env
	cursor    Cursor
	log       script.Script
	given     int
	tally     Tally
	violation *Violation
	err       error
	swarm     swarm

	// What a Result says of the verbs, taken while the instance is open.
	chancy [script.NumOps]bool
	verbs  []Verb // if the job is explained
}

const abandoned = -1 << 62

func (l *lane) enter() { l.calls.Add(1) }

// leave ends a call. If the call took so long that it was reported as a hang, the goroutine ends.
func (l *lane) leave() {
	if l.calls.Add(1) < 0 {
		runtime.Goexit()
	}
}

// play runs one instance from Open to Close, and reports whether all was well.
func (l *lane) play(p script.Params, source Source, thorough bool) bool {
	if !l.open(l.spec.Clamp(p), thorough) {
		return false
	}
	m := l.cursor.machine
	for !l.stop.Load() {
		s := l.blank()
		if !source.Next(&l.cursor, s) {
			break
		}
		if l.cursor.Made == l.most {
			return l.giveUp()
		}
		if !l.apply(s, true) {
			return false
		}
	}
	l.enter()
	v := m.Audit()
	l.leave()
	if l.violation = v; v != nil {
		return false
	}
	for {
		s, ok := l.blank(), false
		if *s, ok = m.Wind(); !ok {
			break
		}
		if l.cursor.Made == l.most {
			return l.giveUp()
		}
		if !l.apply(s, false) {
			return false
		}
		if l.cursor.Last == Skipped {
			panic("engine: the machine skipped its own step " + s.String())
		}
	}
	l.cursor.machine = nil
	l.book(&l.tally)
	return true
}

// giveUp ends a run that has used its steps.
func (l *lane) giveUp() bool {
	m := l.cursor.machine
	l.cursor.machine = nil
	l.enter()
	m.Abort()
	l.leave()
	return !l.env.forsaken
}

// book adds to t what the machine has counted in this run.
func (l *lane) book(t *Tally) {
	t.addMarks(l.spec, &l.env.marks)
	t.Work += int64(l.env.work)
}

func (l *lane) open(p script.Params, thorough bool) bool {
	l.log, l.given = script.Script{Params: p, Steps: l.log.Steps[:0]}, 0
	l.env.Thorough, l.env.marks, l.env.work = thorough, [MaxMarks]int64{}, 0
	l.cursor = Cursor{env: &l.env}
	l.tally.Runs++
	if l.journal != nil {
		l.journal.Open(p, &l.tally)
	}
	l.enter()
	m, err := l.target.Open(&l.env, p)
	l.leave()
	if l.err = err; err != nil {
		return false
	}
	l.cursor.machine, l.cursor.Verbs = m, m.Verbs()
	for i := range l.cursor.Verbs {
		v := &l.cursor.Verbs[i]
		l.tally.Offered[v.Op], l.chancy[v.Op] = true, v.chancy()
	}
	if l.env.Sketch != nil {
		l.verbs = CloneVerbs(l.cursor.Verbs)
	}
	return true
}

// tookChances reports whether a step of the job depended on the scheduler.
func (l *lane) tookChances() bool {
	for op, chancy := range &l.chancy {
		if chancy && l.tally.Steps[op] > 0 {
			return true
		}
	}
	return false
}

// blank returns the place just past the end of the log, where the next step is put together.
func (l *lane) blank() *script.Step {
	n := len(l.log.Steps)
	if n == cap(l.log.Steps) {
		l.log.Steps = slices.Grow(l.log.Steps, n+1) // append alone grows a long log by only a quarter
	}
	return &l.log.Steps[:n+1][n]
}

// apply makes the step that blank gave. It is in the log before it is made, and leaves it again if
// it did nothing.
func (l *lane) apply(s *script.Step, given bool) bool {
	c := &l.cursor
	if s.Op.Role() == script.Defines {
		if s.Name == 0 {
			s.Name = c.named + 1
		}
		c.named = max(c.named, s.Name)
	}
	if l.forget {
		l.log.Steps = append(l.log.Steps[:0], *s)
	} else {
		l.log.Steps = l.log.Steps[:len(l.log.Steps)+1]
	}
	if given {
		l.given = c.Made + 1
	}
	if l.journal != nil {
		l.journal.Step(c.Made, *s, given)
	}
	if l.env.Sketch != nil {
		l.env.Sketch.moveTo(c.Made)
	}
	l.tally.Ops++

	l.enter()
	outcome, v := c.machine.Apply(s)
	l.leave()

	if c.Last = outcome; outcome == Skipped && v == nil {
		l.log.Steps = l.log.Steps[:len(l.log.Steps)-1]
		l.given = min(l.given, c.Made)
		l.tally.Ops--
		l.tally.Skipped++
		return true
	}
	c.Made++
	l.tally.Steps[s.Op%script.NumOps]++
	l.violation = v
	return v == nil
}
