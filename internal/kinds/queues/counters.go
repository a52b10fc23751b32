package queues

import (
	"github.com/allocheck/allocheck/internal/machine"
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
	counters := [numCounters]machine.Counter{
		counterPushed:       {Name: "items pushed"},
		counterFull:         {Name: "times full", Never: when(!p.Unbounded, "a full queue")},
		counterMostItems:    {Name: "most items", Peak: true},
		counterWraps:        {Name: "most times round", Peak: true, Never: "wrapping round"},
		counterWoken:        {Name: "waiters woken", Never: when(p.Concurrent, "waking a waiter")},
		counterCancelled:    {Name: "waiters cancelled", Never: when(p.Concurrent && !p.NoCancel, "cancelling a waiter")},
		counterWokenByClose: {Name: "waiters woken by Close", Never: when(p.Concurrent && p.CloseDrains, "closing on a waiter")},
		counterRaced:        {Name: "items passed between racing goroutines", Never: when(p.Concurrent, "the promise Concurrent")},
		counterLinearized:   {Name: "histories shown linearizable"},
		counterUnknown:      {Name: "histories left unknown (the check timed out)"},
	}
	return counters[:]
}
