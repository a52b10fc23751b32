package queues

import (
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The counters.
const (
	counterPushed = iota
	counterFull
	counterMostItems
	counterWraps
	counterWoken
	counterCancelled
	counterWokenByClose
	counterRaced
	counterParallel
	counterClosedInRace
	counterLinearized
	counterUnknown
	numCounters
)

func (p *Promises) counters() []machine.Counter {
	when := func(promised bool, never string) string {
		if promised {
			return never
		}
		return ""
	}
	waits := []script.Op{queuedef.PushAnd}
	counters := [numCounters]machine.Counter{
		counterPushed:       {Name: "items pushed"},
		counterFull:         {Name: "times full", Never: when(!p.Unbounded, "a full queue")},
		counterMostItems:    {Name: "most items", Peak: true},
		counterWraps:        {Name: "most times round", Peak: true, Never: "wrapping round"},
		counterWoken:        {Name: "waiters woken", Never: "Concurrent: waking a waiter", Needs: waits},
		counterCancelled:    {Name: "waiters cancelled", Never: "Concurrent: cancelling a waiter", Needs: []script.Op{queuedef.Cancel}},
		counterWokenByClose: {Name: "waiters woken by Close", Never: when(p.CloseDrains, "CloseDrains: closing on a waiter"), Needs: waits},
		counterRaced:        {Name: "items passed between racing goroutines"},
		counterParallel:     {Name: "races on several cores", Never: when(p.Concurrent, "Concurrent: no calls overlapped on two cores")},
		counterClosedInRace: {Name: "races with Close", Never: when(p.Concurrent && p.AtomicClose, "AtomicClose: no call overlapped Close")},
		counterLinearized:   {Name: "histories shown linearizable"},
		counterUnknown:      {Name: "histories left unknown (the check timed out)"},
	}
	return counters[:]
}
