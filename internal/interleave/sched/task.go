package sched

import (
	"cmp"
	"runtime"
	"slices"
	"testing/synctest"
	"time"
)

// A task is a goroutine of the run.
type task struct {
	id     int // in schedules
	number int // in the story
	order  int // among those that arrive together
	wake   chan struct{}

	ready     func() bool // while it is stopped: whether it can go on; nil if it always can
	isBlocked bool        // it is in a real wait
	ends      []uintptr   // of the channels that it waits for there; nil unless a hook makes that wait
	pinned    int
	fresh     bool // it has used nothing shared since it last could have been stopped
	midway    bool // it is stopped at a hook
	killed    bool

	announcement *announcement

	spinState
	storyState
}

func newTask() *task {
	return &task{wake: make(chan struct{}, 1), spinState: spinState{allowance: firstAllowance}}
}

// start starts a goroutine as a task that is stopped.
func (s *Scheduler) start(id, number int, f func()) *task {
	t := newTask()
	t.id, t.number, t.fresh = id, number, true
	s.tasks = append(s.tasks, t)
	go func() {
		defer s.leave(t)
		s.sleep(t)
		f()
	}()
	return t
}

// leave ends the caller's task.
func (s *Scheduler) leave(t *task) {
	if s.running.Load() != self() { // it has come out of a real wait
		t.killed = true // or it would end a second time
		s.enter()
	}
	s.tellEnd(t)
	s.tasks = slices.DeleteFunc(s.tasks, func(other *task) bool { return other == t })
	t.ready = never
	s.handOver(t)
}

func never() bool { return false }

// settle waits until every task has stopped or blocked, and takes in those that have arrived.
func (s *Scheduler) settle() {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.current; t != nil {
		if s.blocked == nil {
			s.blocked = map[uintptr]*task{}
		}
		t.isBlocked, s.blocked[s.running.Swap(0)], s.current = true, t, nil
	}
	slices.SortStableFunc(s.arrived, func(a, b *task) int { return cmp.Compare(a.order, b.order) })
	for _, t := range s.arrived {
		if !t.isBlocked {
			s.lastID++
			t.id, t.number = s.lastID, s.lastID
			s.tasks = append(s.tasks, t)
			if t.announcement != nil && !t.announcement.met {
				t.announcement.met = true
				s.expected--
			}
		}
		t.isBlocked, t.ends, t.ready = false, nil, nil
	}
	s.arrived, s.unsettled = s.arrived[:0], len(s.blocked) > 0 || s.expected > 0
}

// enter returns the caller's task once it is its turn, or nil if it belongs to no run.
func (s *Scheduler) enter() *task {
	if s.running.Load() == self() {
		return s.current
	}
	return s.enterLate()
}

// processStart is long after the time in any bubble.
var processStart = time.Now()

func (s *Scheduler) enterLate() *task {
	if !time.Now().Before(processStart) {
		s.outsiders.Store(true)
		return nil
	}
	s.mu.Lock()
	t := s.blocked[self()]
	delete(s.blocked, self())
	s.mu.Unlock()
	if t == nil { // code without hooks has started it
		t = newTask()
	}
	s.arrive(t)
	return t
}

// arrive has the controller take in a task that is new, or has come out of a real wait, and waits for its turn.
func (s *Scheduler) arrive(t *task) {
	s.mu.Lock()
	s.arrived = append(s.arrived, t)
	s.mu.Unlock()
	select {
	case s.arrival <- struct{}{}:
	default:
	}
	s.sleep(t)
}

// sleep waits for the task's turn.
func (s *Scheduler) sleep(t *task) {
	<-t.wake
	if s.running.Store(self()); s.over && !t.killed && !t.runsOn() {
		s.Exit()
	}
}

// runsOn reports whether a task that has outlived the run goes on to its next wait. One that the target has
// started does, or it could leave global state half changed.
func (t *task) runsOn() bool {
	return t.midway && t.announcement != nil && (t.ready == nil || t.ready())
}

// pause lets the strategy choose who goes on, and returns when that is the caller.
func (s *Scheduler) pause(t *task) {
	if !s.handOver(t) {
		s.sleep(t)
	}
}

// handOver ends the turn of t, and reports whether it has the next as well.
func (s *Scheduler) handOver(t *task) bool {
	var next *task
	if !s.unsettled && !s.over {
		next = s.decide()
	}
	if next == t {
		return true
	}
	s.running.Store(0)
	if s.current = nil; next != nil {
		s.resume(next)
	}
	return false
}

func (s *Scheduler) resume(t *task) {
	if t != s.last {
		s.tellStop()
		s.Stats.Switches++
	}
	s.current, s.last, s.interrupted, t.told, t.toldWait = t, t, false, false, false
	t.wake <- struct{}{}
}

// killAll ends the tasks that have outlived the run, one at a time. Their deferred calls run, up to the first
// that would wait. A task that is blocked in code without hooks stays.
func (s *Scheduler) killAll() {
	for {
		i := slices.IndexFunc(s.tasks, func(t *task) bool { return !t.isBlocked || t.ends != nil })
		if i < 0 {
			return
		}
		t := s.tasks[i]
		t.ends, s.current = nil, t
		t.wake <- struct{}{}
		if s.settle(); t.isBlocked {
			t.ends = nil
		}
	}
}

// Exit ends the caller's goroutine, whose run is over.
func (s *Scheduler) Exit() {
	s.running.Store(self())
	s.current.killed = true
	runtime.Goexit()
}
