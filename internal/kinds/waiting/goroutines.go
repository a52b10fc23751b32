package waiting

import (
	"fmt"
	"runtime"
	"strings"
)

// A goroutine is what a dump of the stacks says about one.
type goroutine struct {
	id, parent int    // parent is 0 if a timer or the runtime started it
	state      string // with what follows it in the header
	creator    string // the function
	frames     string
}

// goroutines lists them, this one first. It stops the world to do so.
func goroutines() (all []goroutine) {
	var dump []byte
	for size := 1 << 16; len(dump) == cap(dump); size *= 4 {
		dump = make([]byte, size)
		dump = dump[:runtime.Stack(dump, true)]
	}
	for stack := range strings.SplitSeq(string(dump), "\n\n") {
		var g goroutine
		header, frames, _ := strings.Cut(stack, "\n")
		_, g.state, _ = strings.Cut(header, "[")
		_, origin, _ := strings.Cut(frames, "\ncreated by ")
		// A field that is not there stays zero.
		_, _ = fmt.Sscanf(header, "goroutine %d", &g.id)
		_, _ = fmt.Sscanf(origin, "%s in goroutine %d", &g.creator, &g.parent)
		g.frames = frames
		all = append(all, g)
	}
	return all
}

func (g goroutine) blocked() bool {
	return strings.HasPrefix(g.state, "chan ") || strings.HasPrefix(g.state, "select") || strings.HasPrefix(g.state, "sync.")
}

// descendantsAsleep reports whether every goroutine that may descend from this one is blocked. Where the
// ancestry is unknown it assumes descent: for a goroutine that a timer or a context has started, and for
// one with an ancestor that is younger than this goroutine and has ended.
func descendantsAsleep() bool {
	all := goroutines()
	me, byID := all[0].id, map[int]goroutine{}
	for _, g := range all {
		byID[g.id] = g
	}
	for _, g := range all[1:] {
		if g.blocked() {
			continue
		}
		for g.id != me && byID[g.parent].id != 0 {
			g = byID[g.parent]
		}
		if g.id == me || g.parent > me || strings.HasPrefix(g.creator, "time.") || strings.HasPrefix(g.creator, "context.") {
			return false
		}
	}
	return true
}

// awakeBubbleStack returns the stack of the newest goroutine that keeps a bubble's clock from running.
func awakeBubbleStack() string {
	var newest goroutine
	for _, g := range goroutines() {
		if g.id > newest.id && strings.Contains(g.state, "synctest bubble") && !strings.Contains(g.state, "(durable)") {
			newest = g
		}
	}
	return newest.frames
}
