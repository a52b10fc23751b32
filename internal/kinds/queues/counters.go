package queues

import (
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
)

// The counters.
const (
	counterPushed = iota
	counterFull
	counterMostItems
	counterWraps
	counterRaced
	counterOverwritten
)

func (p *Promises) counters() []machine.Counter {
	return waiting.Counters([waiting.OwnCounters]machine.Counter{
		counterPushed:      {Name: "items pushed"},
		counterFull:        {Name: "times full", Never: waiting.If(!p.Unbounded, "a full queue")},
		counterMostItems:   {Name: "most items", Peak: true},
		counterWraps:       {Name: "most times round", Peak: true, Never: "wrapping round"},
		counterRaced:       {Name: "items passed between racing goroutines"},
		counterOverwritten: {Name: "items overwritten", Never: waiting.If(p.Overwrites, "Overwrites: a push on a full queue")},
	}, waiting.Claims{
		Wakes: "Concurrent", Cancels: "Concurrent", CloseWakes: waiting.If(p.CloseDrains, "CloseDrains"), Waits: queuedef.PushAnd,
		Overlaps: waiting.If(p.Concurrent, "Concurrent"), CloseOverlaps: waiting.If(p.AtomicClose, "AtomicClose"),
	})
}
