package run

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/allocheck/allocheck/internal/machine"
)

// whatEscapes is for a run under a scheduler that has stood still. It describes the goroutine that the scheduler
// is waiting for. Unless the time is up, it returns "" while one of the run's is still at work.
func whatEscapes(timeUp bool, timeout time.Duration) string {
	var waits string
	for _, g := range Goroutines() {
		switch {
		case !g.HoldsUpBubble():
		case g.WaitsOnChannel():
			waits = TargetFrame(g.Frames) + " waits on a channel from outside the run"
		case strings.HasPrefix(g.State, "sync.") || strings.HasPrefix(g.State, "semacquire"):
			waits = TargetFrame(g.Frames) + " waits on a lock that is not instrumented"
		case !timeUp:
			return ""
		default:
			return fmt.Sprintf("%s ran or waited for %v without coming back to the scheduler", TargetFrame(g.Frames), timeout)
		}
	}
	if waits == "" && timeUp {
		return fmt.Sprintf("a run did not end within %v", timeout)
	}
	return waits
}

// TargetFrame names the innermost function of a stack that is the target's, with its place.
func TargetFrame(frames string) string {
	lines := strings.Split(frames, "\n")
	for i := 0; i+1 < len(lines); i += 2 {
		if !machine.IsPlumbing(lines[i], lines[i+1]) {
			place, _, _ := strings.Cut(lines[i+1], " +0x")
			return fmt.Sprintf("%s at %s", filepath.Base(lines[i][:max(strings.LastIndex(lines[i], "("), 0)]), filepath.Base(strings.TrimSpace(place)))
		}
	}
	return "a goroutine"
}
