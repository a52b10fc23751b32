package sched

// A task that has gone round some loops too often is taken to spin. It is then idle, and gets no turn
// until another has made progress. A loop that was only long loses nothing by that: see idle.

// How many turns of loops a task may make before it is idle. A strategy may raise that twice, for a target
// that spins for a while before it parks.
const (
	firstAllowance  = 32
	allowanceFactor = 16
	mostAllowance   = firstAllowance * allowanceFactor * allowanceFactor
)

// MostVisits is how often in one call a task may be stopped at one place, so that a loop does not use up
// the choices.
const MostVisits = 32

// mostTurnsWhenKilled ends a deferred call that spins after the run.
const mostTurnsWhenKilled = 1 << 16

type spinState struct {
	turns, allowance int
	spinning         bool   // it has used up its allowance, and has been nowhere new since
	justSpun         bool   // that is why it has paused
	spunAt           uint64 // the progress by then
	inCall           bool   // it is the machine's, and inside the target
	epoch            uint32 // tells its visits from earlier ones and from others'; 0 until it makes one
}

type spins struct {
	progress  uint64 // counts what tasks have done, other than spin
	lastEpoch uint32
}

// visits counts by epoch and site. It is kept from run to run for its memory.
var visits = map[uint64]uint8{}

// Turn counts turns of a loop, and makes the caller idle after too many.
func (s *Scheduler) Turn(n int) {
	t := s.enter()
	if t == nil {
		return
	}
	t.turns += n
	switch {
	case s.over && t.turns > mostTurnsWhenKilled:
		t.turns = 0
		s.Exit()
	case !s.over && t.turns >= t.allowance:
		if !s.patient {
			s.locate(t, spinsAt, "")
		}
		s.turnsSpent += t.turns
		t.turns, t.spinning, t.justSpun, t.spunAt = 0, true, true, s.progress
		s.pause(t)
	}
}

func (s *Scheduler) isIdle(t *task) bool { return t.spinning && t.spunAt == s.progress }

func (t *task) spinLonger() {
	t.allowance = min(t.allowance*allowanceFactor, mostAllowance)
	t.spunAt--
}

// visit notes that a task has come to a site, and reports whether it may be stopped there.
func (s *Scheduler) visit(t *task, site uint32) bool {
	if t.epoch == 0 {
		s.lastEpoch++
		t.epoch = s.lastEpoch
	}
	key := uint64(t.epoch)<<32 | uint64(site)
	before := visits[key]
	if before == 0 {
		if t.spinning, t.turns = false, 0; s.Reached != nil && t.number != 0 {
			s.Reached(site)
		}
	}
	if !t.spinning {
		s.progress++
	}
	if t.spinning || before == MostVisits {
		s.Stats.Capped = s.Stats.Capped || !t.spinning && s.inSteps
		return false
	}
	visits[key] = before + 1
	return true
}

// noteEvent follows the start or the end of a call by one task. That task starts afresh, and so do those
// that the target has started, which may have new work.
func (s *Scheduler) noteEvent(by *task) {
	s.progress++
	s.waited, s.turnsSpent, s.passes, s.patient = 0, 0, 0, false
	for _, t := range s.tasks {
		if t == by || !t.inCall {
			t.turns, t.spinning, t.epoch = 0, false, 0
		}
		t.allowance = firstAllowance
	}
}
