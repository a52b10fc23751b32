package waiting

import (
	"strings"

	"github.com/allocheck/allocheck/internal/run"
)

// descendantsAsleep reports whether every goroutine that may descend from this one is blocked. Where the
// ancestry is unknown it assumes descent: for a goroutine that a timer or a context has started, and for
// one with an ancestor that is younger than this goroutine and has ended.
func descendantsAsleep() bool {
	all := run.Goroutines()
	me, byID := all[0].ID, map[int]run.Goroutine{}
	for _, g := range all {
		byID[g.ID] = g
	}
	for _, g := range all[1:] {
		if g.WaitsOnChannel() || strings.HasPrefix(g.State, "sync.") {
			continue
		}
		for g.ID != me && byID[g.Parent].ID != 0 {
			g = byID[g.Parent]
		}
		if g.ID == me || g.Parent > me || strings.HasPrefix(g.Creator, "time.") || strings.HasPrefix(g.Creator, "context.") {
			return false
		}
	}
	return true
}

// awakeBubbleStack returns the stack of the newest goroutine that keeps a bubble's clock from running.
func awakeBubbleStack() string {
	var newest run.Goroutine
	for _, g := range run.Goroutines() {
		if g.ID > newest.ID && g.HoldsUpBubble() {
			newest = g
		}
	}
	return newest.Frames
}
