package waiting

import (
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// What the parts of a step count for in Env.AddWork.
const (
	workOfCall     = 100
	workOfWaiter   = 800
	workOfParkWait = 4000
	workOfRace     = 1 << 15 // a round
	workOfBurst    = 1 << 18 // a round
)

// OwnCounters is the most counters that a kind has of its own. They come first.
const OwnCounters = 8

const (
	counterWoken = OwnCounters + iota
	counterCancelled
	counterWokenByClose
	counterParallel
	counterClosedInRace
	counterLinearized
	counterUnknown
	numCounters
)

// Claims names what a target says of itself that runs should put to the test. Each field is the promise
// or the field of its description that makes the claim, or empty.
type Claims struct {
	Wakes         string // a waiter is woken when it can go on
	Cancels       string // and when its context ends
	CloseWakes    string // and by Close
	Overlaps      string // calls may overlap
	CloseOverlaps string // and Close too

	Waits script.Op // if set, a target without this step has no waiters, whatever it claims
}

// Counters returns a kind's own counters, and then those of this package.
func Counters(own [OwnCounters]machine.Counter, c Claims) []machine.Counter {
	never := func(claim, what string) string {
		if claim == "" {
			return ""
		}
		return claim + ": " + what
	}
	var waits []script.Op
	if c.Waits != 0 {
		waits = []script.Op{c.Waits}
	}
	counters := [numCounters]machine.Counter{
		counterWoken:        {Name: "waiters woken", Never: never(c.Wakes, "waking a waiter"), Needs: waits},
		counterCancelled:    {Name: "waiters cancelled", Never: never(c.Cancels, "cancelling a waiter"), Needs: []script.Op{queuedef.Cancel}},
		counterWokenByClose: {Name: "waiters woken by Close", Never: never(c.CloseWakes, "closing on a waiter"), Needs: waits},
		counterParallel:     {Name: "races on several cores", Never: never(c.Overlaps, "no calls overlapped on two cores"), RunsFree: true},
		counterClosedInRace: {Name: "races with Close", Never: never(c.CloseOverlaps, "no call overlapped Close"), Needs: []script.Op{queuedef.CloseRace}},
		counterLinearized:   {Name: "histories shown linearizable"},
		counterUnknown:      {Name: "histories left unknown (the check timed out)"},
	}
	copy(counters[:], own[:])
	return counters[:]
}

// If returns text if the condition holds, and otherwise "".
func If(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
