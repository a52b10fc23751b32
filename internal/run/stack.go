package run

import (
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/machine"
)

// The runtime offers the stacks of other goroutines only as text, which this file cuts to size.

const (
	mostFrames = 16 // of one stack, after those that repeat
	mostStacks = 4
)

// The registers that a fatal error adds to each frame.
var frameRegisters = regexp.MustCompile(` fp=0x\S+ sp=0x\S+ pc=0x\S+`)

// TrimStack takes the runtime's account of one goroutine, and keeps the frames between the panic or
// fatal error and the runner.
func TrimStack(goroutine string) string {
	var frames []string // each a function and, on a second line, its place
	for line := range strings.Lines(frameRegisters.ReplaceAllString(strings.TrimSpace(goroutine), "")) {
		if last := len(frames) - 1; last >= 0 && line[0] == '\t' {
			frames[last] += line
		} else if !strings.HasPrefix(line, "goroutine ") {
			frames = append(frames, line)
		}
	}
	for i, frame := range slices.Backward(frames) {
		if strings.HasPrefix(frame, "panic(") || strings.HasPrefix(frame, "runtime.Goexit(") {
			frames = frames[i+1:]
			break
		}
	}
	if i := slices.IndexFunc(frames, func(f string) bool { return !strings.HasPrefix(f, "runtime.") }); i > 0 {
		frames = frames[i:]
	}
	frames = slices.DeleteFunc(frames, func(f string) bool { return strings.Contains(placeOf(f), "/"+machine.HookFolder+"/") })
	if i := slices.IndexFunc(frames, isRunnerFrame); i > 0 {
		frames = frames[:i]
	}
	frames = slices.CompactFunc(frames, func(a, b string) bool { return placeOf(a) != "" && placeOf(a) == placeOf(b) })
	if len(frames) > mostFrames {
		frames = append(frames[:mostFrames], "...")
	}
	return strings.TrimSpace(strings.Join(frames, ""))
}

func placeOf(frame string) string {
	_, place, _ := strings.Cut(frame, "\n")
	return place
}

func isRunnerFrame(frame string) bool {
	return strings.Contains(frame, "/internal/run.(*Caller).") || strings.Contains(frame, CatchFrame)
}

// OwnGoroutine returns the id of the caller's goroutine.
func OwnGoroutine() int64 {
	var head [64]byte
	return goroutineID(string(head[:runtime.Stack(head[:], false)]))
}

func goroutineID(goroutine string) (id int64) {
	_, _ = fmt.Sscanf(goroutine, "goroutine %d", &id) // anything else has the id 0, as no goroutine has
	return id
}

// stacksWithChildren returns the stack of a goroutine, after those of the goroutines that it has started:
// where it waits for them, one of those is the one that is stuck.
func stacksWithChildren(id int64) string {
	all := make([]byte, 4<<20)
	all = all[:runtime.Stack(all, true)]
	var own string
	var stacks []string
	for goroutine := range strings.SplitSeq(string(all), "\n\n") {
		switch {
		case goroutineID(goroutine) == id:
			own = TrimStack(goroutine)
		case strings.Contains(goroutine, fmt.Sprintf(" in goroutine %d\n", id)) && len(stacks) < mostStacks-1:
			stacks = append(stacks, TrimStack(goroutine))
		}
	}
	return strings.Join(append(stacks, own), "\n\n")
}
