package fuzz

import (
	"context"
	"testing"
	"time"

	"github.com/allocheck/allocheck/internal/bridge"
	"github.com/allocheck/allocheck/internal/generate/loops"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/wire"
)

const (
	timeLimit = 2 * time.Second
	// How many things an input may have live before the target's speed is known. Doubled again and
	// again, it stays a little above each power of two, where counters wrap and tables grow.
	firstMaxLive = 1100
)

// play runs an input whole, unless a fuzzer is timing it.
func play(ctx context.Context, checker *bridge.Checker, data []byte, mode run.Options) (run.Result, error) {
	if !testing.Testing() || testFlag("fuzzworker") == "true" {
		return playPaced(ctx, checker, data, mode)
	}
	params, player := wire.Decode(data, checker.Spec)
	return checker.Play(ctx, params, player, mode)
}

// playPaced runs an input well within the ten seconds after which a fuzzer reports a hang.
//
// A deadline is not enough for that. Every block must still be freed after it, and a Free that walks
// a list takes many seconds for the blocks that Alloc gave in milliseconds. So an input that wants many
// things live is first run with a low cap on them, and again with as high a cap as the time so far allows.
func playPaced(ctx context.Context, checker *bridge.Checker, data []byte, mode run.Options) (run.Result, error) {
	start := time.Now()
	for maxLive := firstMaxLive; ; {
		params, player := wire.Decode(data, checker.Spec)
		player.Pace = loops.Pace{TimeLimit: timeLimit, MaxLive: maxLive}
		r, err := checker.Play(ctx, params, player, mode)
		times := growth(time.Since(start))
		if r.Violation != nil || err != nil || !player.Pace.HeldBack || times == 1 {
			return r, err
		}
		maxLive *= times
	}
}

// growth returns by how much a run's cap may be multiplied, if its time grows with the square.
func growth(took time.Duration) int {
	const most = 16
	times := 1
	for took *= 4; took < timeLimit && times < most; took *= 4 {
		times *= 2
	}
	return times
}
