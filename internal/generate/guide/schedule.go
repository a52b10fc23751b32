package guide

import (
	"time"

	"github.com/allocheck/allocheck/internal/base/rng"
)

// A Family is a kind of guided run.
type Family uint8

// The families.
const (
	Probes     Family = iota // measure one size
	Thresholds               // mixed steps, with sizes and waits at thresholds
	Totals                   // bring a count or a sum of sizes to a threshold
	Mutants                  // go on from a script that reached new code
	Validated                // mixed steps, each followed by the target's own check: the cheaper that is, the more of them
	Rare                     // mixed steps, with a few of those that blind runs leave out for their cost
	Cycles                   // a few steps, thousands of times or more
	Longest                  // the cheapest steps, as often as there is time for
	Volume                   // a few large steps, until a 32-bit position has wrapped
	numFamilies
)

// shares has each family's share of the guided time. The last two are paid for apart, since one of their
// runs may take as long as the whole search before it.
var shares = [numFamilies]int64{Probes: 3, Thresholds: 6, Totals: 4, Mutants: 6, Validated: 2, Rare: 4, Cycles: 4}

const (
	// The first blind runs make every step, which on a slow target may take all of the budget.
	firstBlindRuns = 16
	firstLongest   = 100 * time.Millisecond // of earned time
	firstVolume    = 150 * time.Millisecond // of blind time
)

// A Schedule shares the time of a search. Where that must repeat, its times are those of Cost.
type Schedule struct {
	Blind     time.Duration
	BlindRuns int64
	// Unfinished is set from before a batch until it has ended in good order. Last is the family of its last guided run.
	Unfinished bool
	Last       Family
	DroppedAt  int64 // BlindRuns at the last call of Dropped
	Guided     [numFamilies]time.Duration

	// Slowness is the time of the longest cycle so far over its Cost, which is Farthest.
	Slowness float64
	Farthest time.Duration

	LongestAfter time.Duration // none begins until this much has been earned

	// VolumeNeeds is the time that the last trial of Volume predicts for a whole run, or 0 if a trial is next.
	VolumeNeeds time.Duration
	VolumeIndex uint64        // of that trial, so that the whole run draws the same
	VolumeAfter time.Duration // none begins until Blind is this
}

// Cost stands in for the time of some steps and their work, at about what a fast target takes.
func Cost(steps int64, work uint64) time.Duration { return time.Duration(100*steps + int64(work/8)) }

// Most bugs fall to the first blind runs, reading the constants of a large package takes tens of
// milliseconds, and a default search ends after a second. So guided runs start
// late and small, catch up where the budget is some seconds, and then take half.
var phases = [...]struct {
	from     time.Duration // of blind time
	perBlind float64
}{{60 * time.Millisecond, 1.0 / 8}, {120 * time.Millisecond, 0.42}, {500 * time.Millisecond, 2}, {2 * time.Second, 1}}

// earned returns the guided time that the blind time allows.
func (s *Schedule) earned() (total time.Duration) {
	until := s.Blind
	for i := len(phases) - 1; i >= 0; i-- {
		if p := phases[i]; until > p.from {
			total, until = total+time.Duration(float64(until-p.from)*p.perBlind), p.from
		}
	}
	return total
}

// Due returns the family of the next run, or false if that is a blind one. Each family has an account of
// its own, so that one long run does not hold up the others. left is the most that a run may take.
func (k *Knowledge) Due(left time.Duration) (Family, bool) {
	s := &k.Schedule
	if s.BlindRuns < s.DroppedAt+firstBlindRuns {
		return 0, false
	}
	if s.Blind >= max(s.VolumeAfter, firstVolume) &&
		(s.VolumeNeeds == 0 || k.Offers(Volume, left) && s.VolumeNeeds < 6*s.Blind || s.Blind >= 2*s.VolumeAfter) {
		return Volume, true
	}
	if s.earned() >= max(firstLongest, s.LongestAfter) {
		return Longest, true
	}
	var all int64
	due := Totals
	for f := range Longest {
		if !k.Offers(f, left) || f == Rare && s.earned() < 4*rareCost {
			continue
		}
		if all += shares[f]; int64(s.Guided[f])*shares[due] < int64(s.Guided[due])*shares[f] {
			due = f
		}
	}
	return due, int64(s.Guided[due])*all < int64(s.earned())*shares[due]
}

// Fit says how long a run should be whose family is due.
func (k *Knowledge) Fit(run *Run, left time.Duration) {
	s := &k.Schedule
	if s.Last = run.Family; run.Family == Volume {
		if !k.Offers(Volume, left) || s.VolumeNeeds >= 6*s.Blind { // another may be quicker
			s.VolumeNeeds = 0
		}
		k.FitVolume(run)
		return
	}
	// Lengths grow with the search, and slowly enough to notice a slow target. Most are short, so that there are many.
	halvings := [...]int{0, 2, 2, 3, 4, 4, 4, 5}[rng.Hash(run.Seed+run.Index)%8]
	length := s.earned() / 32 >> halvings
	switch run.Family {
	case Cycles:
		length *= 4
	case Longest:
		length, s.LongestAfter = s.earned()*3/4, 3*s.earned()
	}
	if length = min(length, left*3/4); s.Slowness > 0 {
		length = time.Duration(float64(length) / s.Slowness)
	}
	run.Length = max(min(length, 16*s.Farthest), 100*time.Microsecond)
}

// FitVolume makes a run of Volume a trial, or the whole of the trial before it.
func (k *Knowledge) FitVolume(run *Run) {
	if run.Trial = k.Schedule.VolumeNeeds == 0; !run.Trial {
		run.Index = k.Schedule.VolumeIndex
	}
}

// Offers reports whether a family has another run to make, which may take left.
func (k *Knowledge) Offers(f Family, left time.Duration) bool {
	switch f {
	case Probes:
		return !k.Bisection.Done
	case Thresholds:
		return k.TakesNumbers
	case Rare:
		return k.HasRare
	case Validated:
		return k.Validates
	case Mutants:
		return len(k.Kept) > 0
	case Volume:
		return k.Schedule.VolumeNeeds < left*3/4
	}
	return true
}

// Dropped follows a batch that an ignored rule, or the death of a child process, has cut short. Whatever
// was due is still due then, and might be tried for the rest of the search.
func (s *Schedule) Dropped() {
	s.Guided[s.Last] += max(time.Millisecond, s.Guided[s.Last]/8)
	s.VolumeNeeds, s.VolumeAfter, s.LongestAfter = 0, max(s.VolumeAfter, s.Blind*5/4), max(s.LongestAfter, s.earned()*5/4)
	s.DroppedAt = s.BlindRuns
}

// spent takes in a run that has ended. It has been a long one if cycled.
func (s *Schedule) spent(run *Run, took, cost time.Duration, cycled bool) {
	s.Guided[run.Family] += max(took, 1)
	switch {
	case run.Family != Volume:
		if cycled && 2*cost > s.Farthest {
			s.Farthest, s.Slowness = max(cost, s.Farthest), float64(took)/float64(cost)
		}
	case run.Trial && cycled:
		s.VolumeNeeds, s.VolumeIndex, s.VolumeAfter = took*volumeTrials, run.Index, s.Blind
	case run.Trial:
		s.VolumeNeeds, s.VolumeAfter = 0, s.Blind+max(8*took, s.Blind/4)
	default:
		s.VolumeNeeds, s.VolumeAfter = 0, s.Blind+max(2*took, s.Blind)
	}
}
