package run

import (
	"fmt"
	"runtime"
	"strings"
)

// A Goroutine is what a dump of the stacks says about one.
type Goroutine struct {
	ID, Parent int    // Parent is 0 if a timer or the runtime started it
	State      string // with what follows it in the header
	Creator    string // the function
	Frames     string
}

// Goroutines lists them, this one first. It stops the world to do so.
func Goroutines() (all []Goroutine) {
	var dump []byte
	for size := 1 << 16; len(dump) == cap(dump); size *= 4 {
		dump = make([]byte, size)
		dump = dump[:runtime.Stack(dump, true)]
	}
	for stack := range strings.SplitSeq(string(dump), "\n\n") {
		var g Goroutine
		header, frames, _ := strings.Cut(stack, "\n")
		_, g.State, _ = strings.Cut(header, "[")
		_, origin, _ := strings.Cut(frames, "\ncreated by ")
		// A field that is not there stays zero.
		_, _ = fmt.Sscanf(header, "goroutine %d", &g.ID)
		_, _ = fmt.Sscanf(origin, "%s in goroutine %d", &g.Creator, &g.Parent)
		g.Frames = frames
		all = append(all, g)
	}
	return all
}

// HoldsUpBubble reports whether it keeps the clock of a bubble from running.
func (g Goroutine) HoldsUpBubble() bool {
	return strings.Contains(g.State, "synctest bubble") && !strings.Contains(g.State, "(durable)")
}

// WaitsOnChannel reports whether it is blocked in a send, a receive or a select.
func (g Goroutine) WaitsOnChannel() bool {
	return strings.HasPrefix(g.State, "chan ") || strings.HasPrefix(g.State, "select")
}
