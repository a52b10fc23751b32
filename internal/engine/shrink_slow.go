package engine

import "time"

// A hang, or running out of memory, takes as long to show as its limit allows. So it is shrunk under
// tighter limits, and the result is confirmed under the true ones.

const (
	// Every try that hangs leaves a goroutine behind, which may be spinning.
	mostHangs = 8
	// A correct step stays within these. The memory is more than a run has live.
	hangShrinkLimit   = 200 * time.Millisecond
	memoryShrinkLimit = 96 << 20
	// A busy machine or a large instance may pass these.
	hangRushLimit   = 30 * time.Millisecond
	memoryRushLimit = 24 << 20
)

func (s *shrinker) concludeSlow(found *Finding, c Config) *Failure {
	if s.fresh = found.History != nil; found.OutOfMemory {
		s.memory = memoryShrinkLimit
	} else {
		s.timeout = min(c.stepTimeout(), hangShrinkLimit)
	}
	s.recall(found)
	f := newFailure(&found.Result, 0)
	f.Replays, f.Replayed = s.calibrate(1)
	if c.Spawn == nil {
		s.successesLeft = mostHangs
	}
	if c.Spawn == nil || !s.rush() {
		s.fresh = s.fresh || found.OutOfMemory
		s.keepLast()
		s.shrink()
	}
	s.timeout, s.memory = 0, 0
	if s.best.Script.Equal(found.Script) {
		return f
	}
	job := Job{Script: s.best.Script.Renumbered(), Explain: true}
	for try, start := 1, time.Now(); try <= max(replays, s.retries) && time.Since(start) < time.Second && s.ctx.Err() == nil; try++ {
		if r, ok := s.fails(job, 1); ok {
			f = newFailure(&r, 0)
			f.Replays, f.Replayed = try, 1
			break
		}
	}
	return f
}

// rush shrinks under limits so tight that they may fake the failure. If the result does not hold up,
// it takes it back and reports false.
func (s *shrinker) rush() bool {
	before, timeout, memory, deadline := s.best, s.timeout, s.memory, s.deadline
	s.timeout, s.memory = min(timeout, hangRushLimit), min(memory, memoryRushLimit)
	s.deadline = time.Now().Add(time.Until(deadline) * 3 / 4)
	s.keepLast()
	s.shorten()
	s.settle()
	s.timeout, s.memory, s.deadline = timeout, memory, deadline
	s.executor.Restart()
	if _, ok := s.fails(Job{Script: s.best.Script}, s.retries); ok {
		return true
	}
	s.best, s.tried = before, nil
	return false
}

// shorten looks for fewer steps and nothing else. It gives up each run before it is as long as the
// best, so it waits for a failure only when that is a gain.
func (s *shrinker) shorten() {
	s.both(s.dropRuns, s.dropKinds, s.dropNames)
	s.learnVerbs(s.best.Script.Params)
	if s.retries > 1 || s.fresh || s.costly(s.best.Script) {
		return
	}
	for s.maxSteps = len(s.best.Script.Steps) - 1; s.explore(); s.maxSteps = len(s.best.Script.Steps) - 1 {
		s.both(s.dropRuns)
	}
	s.maxSteps = 0
}
