package mock

import (
	"context"
	"fmt"
)

// An Order says when work runs. A given sequence of calls that has a race has it reported in every
// order; only the bytes differ.
type Order uint8

const (
	// Mixed gives each stream a pace of its own, from idle to eager, which the seed changes now and then.
	Mixed Order = iota
	// Late runs only what the host waits or keeps polling for, and the newest first.
	Late
	// Early runs work as it is submitted.
	Early
)

const (
	maxBacklog = 1024 // unfinished work on one stream; a driver's queue has an end too
	maxPolls   = 8    // calls to Done after which the work has run
	fullPace   = 16
)

// A timeline is a stream's place in the clocks. It passes to a new stream once the host has seen the end
// of a closed one, which keeps clocks as short as the number of streams in use.
type timeline struct {
	submitted, finished uint64
	first, last         *work  // the work that has not started
	running             bool   // a kernel is in Pause
	pace                uint64 // the chance, out of fullPace, that it moves when it can
	closed              bool
}

// Step runs one piece of work that is ready, and reports whether there was one. Like the passing of
// time, it orders nothing: the host has not seen the work finish.
func (d *Device) Step() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.step(d.everything())
}

// Drain runs all the work that has been submitted. Like Step, it orders nothing.
func (d *Device) Drain() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.finish(d.everything())
}

func (d *Device) draw(n uint64) uint64 { return d.rand.Uint64() % n }

func (d *Device) drawPace() uint64 { return [...]uint64{0, 0, 1, 4, fullPace}[d.draw(5)] }

func (d *Device) everything() clock {
	all := make(clock, len(d.timelines))
	for i, l := range d.timelines {
		all[i] = l.submitted
	}
	return all
}

func (d *Device) reached(goal clock) bool {
	for i, tick := range goal {
		if d.timelines[i].finished < tick {
			return false
		}
	}
	return true
}

func (d *Device) ready(l *timeline) bool {
	return l.first != nil && !l.running && d.reached(l.first.after)
}

// advance lets the streams move at their own pace.
func (d *Device) advance() {
	if d.pending == 0 || d.manual || d.order == Late {
		return
	}
	start := int(d.draw(uint64(len(d.timelines))))
	for i := range d.timelines {
		l := d.timelines[(start+i)%len(d.timelines)]
		if d.draw(64) == 0 {
			l.pace = d.drawPace()
		}
		for d.ready(l) && (d.order == Early || d.draw(fullPace) < l.pace) {
			d.run(l)
		}
	}
}

// step runs one piece of work that is ready and lies within goal.
func (d *Device) step(goal clock) bool {
	var pick *timeline
	var choices uint64
	for i, tick := range goal {
		l := d.timelines[i]
		if l.finished >= tick || !d.ready(l) {
			continue
		}
		choices++
		if pick == nil || d.order == Mixed && d.draw(choices) == 0 ||
			d.order == Late && l.first.serial > pick.first.serial ||
			d.order == Early && l.first.serial < pick.first.serial {
			pick = l
		}
	}
	if pick != nil {
		d.run(pick)
	}
	return pick != nil
}

// finish runs the work within goal. A clock includes all that its work waits for, so none is stuck.
func (d *Device) finish(goal clock) {
	for more := true; more; {
		more = d.step(goal)
	}
}

func (d *Device) run(l *timeline) {
	w := l.first
	l.first, l.running, w.next = w.next, true, nil
	defer func() { // a kernel may panic
		l.running = false
		l.finished++
		d.pending--
		d.wake()
	}()
	w.do(d)
}

func (d *Device) wake() {
	if d.progress != nil {
		close(d.progress)
		d.progress = nil
	}
}

// await orders the host after goal.
func (d *Device) await(ctx context.Context, goal clock) error {
	if err := d.reach(ctx, goal); err != nil {
		return fmt.Errorf("mock: %v: %w", CallSynchronize, err)
	}
	if d.lost != nil {
		return d.lost
	}
	d.host = d.host.join(goal)
	return nil
}

// reach returns once the work within goal has run, or ctx has ended.
func (d *Device) reach(ctx context.Context, goal clock) error {
	for !d.reached(goal) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if d.manual {
			d.sleep(ctx)
		} else {
			d.finish(goal)
		}
	}
	return nil
}

// sleep waits on a channel, and not on the lock, so that testing/synctest sees it as blocked.
func (d *Device) sleep(ctx context.Context) {
	if d.progress == nil {
		d.progress = make(chan struct{})
	}
	progress := d.progress
	d.mu.Unlock()
	defer d.mu.Lock()
	select {
	case <-progress:
	case <-ctx.Done():
	}
}

// poll reports whether goal is reached, and if so orders the host after it. Asking often enough
// makes it so, or a loop around Done would never end.
func (d *Device) poll(goal clock, polls *int) bool {
	*polls++
	if !d.manual && *polls > 1 && (*polls >= maxPolls || d.draw(3) == 0) {
		d.finish(goal)
	}
	if !d.reached(goal) {
		return false
	}
	d.host, *polls = d.host.join(goal), 0
	return true
}
