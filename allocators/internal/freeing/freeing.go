// Package freeing gives memory back to a device without overrunning a deadline. A device's Free may wait for
// all of its work, and takes no context.
package freeing

import (
	"context"

	"github.com/allocheck/allocheck/gpu"
)

// A Pending is a call that frees memory, and that goes on after its caller's context has ended. The zero value
// has none. One goroutine uses it at a time.
type Pending struct{ result chan error }

// Run calls free exactly once, and waits for it as Wait does. No earlier call may be pending.
func (p *Pending) Run(ctx context.Context, d gpu.Device, free func() error) error {
	// The second case lets a cleanup succeed under a context that has ended, if the device is idle.
	if ctx.Done() == nil || ctx.Err() != nil && d.Synchronize(ctx) == nil {
		return free()
	}
	result := make(chan error, 1)
	p.result = result
	go func() { result <- free() }()
	return p.Wait(ctx)
}

// Active reports whether there is a call whose result Wait has yet to return.
func (p *Pending) Active() bool { return p.result != nil }

// Wait returns the error of the pending call, once, or ctx.Err() if ctx ends before that call does.
func (p *Pending) Wait(ctx context.Context) error {
	if p.result == nil {
		return nil
	}
	select {
	case err := <-p.result:
		p.result = nil
		return err
	case <-ctx.Done():
		if len(p.result) == 0 {
			return ctx.Err()
		}
		return p.Wait(context.Background())
	}
}
