package ring

import (
	"context"
	"errors"
	"testing"
)

// A needless ring loses nothing, but would put a channel send on every push and pop.
func TestTheBellIsSilentOnceTheWaitersHaveLeft(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	g := gate{bell: make(chan struct{}, 1)}
	if err := g.wait(ctx, nil, func() (bool, error) { return false, nil }); !errors.Is(err, context.Canceled) {
		t.Fatalf("wait gives %v, want %v", err, context.Canceled)
	}
	g.wake()
	if waiters, rings := g.waiters.Load(), len(g.bell); waiters != 0 || rings != 0 {
		t.Errorf("the gate has %d waiters and %d rings, want none", waiters, rings)
	}
}
