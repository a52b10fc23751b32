package blocks

import (
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// The counters of a run.
const (
	counterGranted = iota
	counterLive
	counterBytes
	counterRefused
	counterFull
	counterEmptied
	counterMoved
	counterContents
	counterFit
	counterRecovered
	counterZeroed
	counterCap
	counterKeptAlign
	counterRefreed
	counterRaced
	counterTooBig
	counterParallel
	counterSharedEmpty
	counterFullError
	counterNamedGranted
	counterNamedRefused
	counterLevel
	counterRising
	counterCutWaits
	counterFrozen
	counterHuge
)

func (p *Promises) counters() []machine.Counter {
	// promised returns a counter that runs should reach only if the promise is made.
	promised := func(name string, promise machine.Promise, made bool, never string) machine.Counter {
		if !made {
			return machine.Counter{Name: name}
		}
		return machine.Counter{Name: name, Never: string(promise) + ": " + never, Promise: promise}
	}
	parallel := promised("races on several cores", blockdef.PromiseConcurrent, p.Concurrent, "no calls overlapped on two cores")
	parallel.RunsFree = true
	return []machine.Counter{
		counterGranted:      {Name: "blocks granted"},
		counterLive:         {Name: "most live blocks", Peak: true},
		counterBytes:        {Name: "most live bytes", Peak: true},
		counterRefused:      promised("refusals", blockdef.PromiseBounded, p.Bounded, "no request was refused"),
		counterFull:         promised("times full", blockdef.PromiseBounded, p.Bounded, "it was never full"),
		counterEmptied:      {Name: "times emptied", Never: "giving memory back: it was never emptied", Needs: []script.Op{blockdef.Free, blockdef.Reset}},
		counterMoved:        {Name: "blocks moved"},
		counterContents:     {Name: "contents checked", Never: "contents: no block's bytes were read"},
		counterFit:          promised("placements judged", blockdef.PromiseFit, p.Fit != NoFit, "no placement was judged"),
		counterRecovered:    promised("recoveries", blockdef.PromiseRecovers, p.Recovers, "it was never emptied and filled again"),
		counterZeroed:       promised("zeroed blocks", blockdef.PromiseZeroed, p.Zeroed, "no new block's bytes were read"),
		counterCap:          {Name: "blocks with spare capacity"},
		counterKeptAlign:    promised("aligned blocks moved", blockdef.PromiseReallocKeepsAlign, p.ReallocKeepsAlign, "no aligned block was moved"),
		counterRefreed:      promised("bad frees rejected", blockdef.PromiseRejectsBadFree, p.RejectsBadFree, "no block was freed twice"),
		counterRaced:        {Name: "concurrent calls"},
		counterTooBig:       {Name: "requests past the limits, not made"},
		counterParallel:     parallel,
		counterSharedEmpty:  {Name: "empty blocks that shared an address"},
		counterFullError:    promised("errors judged", blockdef.PromiseFull, p.Full != nil, "nothing that could have fitted was refused"),
		counterNamedGranted: {Name: "named ranges granted", Never: "AllocAt: no range was granted", Needs: []script.Op{blockdef.AllocAt}},
		counterNamedRefused: {Name: "named ranges refused", Never: "AllocAt: no range was refused", Needs: []script.Op{blockdef.AllocAt}},
		counterLevel:        {Name: "cycles that levelled off", Never: "Footprint: no cycle that allocates was seen to level off", Needs: []script.Op{blockdef.Repeat}},
		counterRising:       {Name: "cycles left while still rising"},
		counterCutWaits:     {Name: "waits cut short by busy timers"},
		counterFrozen:       {Name: "instances whose goroutines no Close could end"},
		counterHuge:         {Name: "huge blocks"},
	}
}
