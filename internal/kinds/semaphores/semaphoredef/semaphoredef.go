// Package semaphoredef declares the steps of semaphores. Their rules, and the steps that cancel and race,
// are those of queues.
package semaphoredef

import "github.com/allocheck/allocheck/internal/script"

// The steps. Each acquire names what it gets, or itself while it waits.
const (
	TryAcquire script.Op = 144 + iota
	Acquire
	Release
	AcquireCancelled
	ReleaseAnd // made together with the next step, so that no waiter is given time to run between them
)

func init() {
	amount := []script.Arg{{Name: "AMOUNT", Kind: script.Count}}
	script.Define(map[script.Op]script.OpInfo{
		TryAcquire:       {Word: "try-acquire", Role: script.Defines, Args: amount},
		Acquire:          {Word: "acquire", Role: script.Defines, Args: amount, Simpler: TryAcquire},
		Release:          {Word: "release", Role: script.Uses},
		AcquireCancelled: {Word: "acquire-cancelled", Role: script.Defines, Args: amount, Simpler: TryAcquire},
		ReleaseAnd:       {Word: "release-and", Role: script.Uses, Simpler: Release},
	})
}
