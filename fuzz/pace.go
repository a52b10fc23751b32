package fuzz

import (
	"context"
	"time"

	"github.com/allocheck/allocheck/internal/bridge"
	"github.com/allocheck/allocheck/internal/engine"
	"github.com/allocheck/allocheck/internal/wire"
)

// firstCrowd is how many things an input may have live before the target's speed is known.
const firstCrowd = 1024

// play runs an input, well within the ten seconds after which a fuzzer reports a hang.
//
// A deadline is not enough for that. Every block must still be freed after it, and a Free that walks
// a list takes half a minute for the blocks that Alloc gave in milliseconds. So an input that wants a
// crowd is first run with a small one, and again with as large a one as the time so far allows.
func play(ctx context.Context, checker *bridge.Checker, data []byte, mode engine.PlayMode) (engine.Result, error) {
	start := time.Now()
	for crowd := firstCrowd; ; {
		params, player := wire.Decode(data, checker.Spec)
		player.Crowd, player.Deadline = crowd, time.Now().Add(bridge.Patience)
		r, err := checker.Play(ctx, params, player, mode)
		times := growth(time.Since(start))
		if r.Violation != nil || err != nil || !player.Crowded || times == 1 {
			return r, err
		}
		crowd *= times
	}
}

// growth returns by how much a run's crowd may be multiplied, if its time grows with the square.
func growth(took time.Duration) int {
	const most = 128
	times := 1
	for took *= 4; took < bridge.Patience && times < most; took *= 4 {
		times *= 2
	}
	return times
}
