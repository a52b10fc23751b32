// Package buffers checks byte streams: rings, linked buffers and pipes. Package waiting has the waiters,
// the rounds and the clocks that it does so with.
//
// The model is a queue of bytes, which come from one fixed sequence (sequence.go). A step makes one call
// (call.go), and judge_read.go and judge_write.go say whether its answer is allowed.
//
// Under Blocks one writer and one reader may be waiting. The model gets a write only when it returns.
// Until then its bytes are pending: a reader may be given them, after those of the model.
package buffers

import (
	"cmp"
	"fmt"

	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A Target is the machine.Target of a buffer.
type Target struct {
	waiting.Patience

	p    Promises
	open func(capacity int) (Buffer, error)
}

// New returns the target for a buffer.
func New(p Promises, open func(capacity int) (Buffer, error)) *Target {
	p.MinCapacity = cmp.Or(p.MinCapacity, 1)
	p.MaxCapacity = cmp.Or(p.MaxCapacity, max(defaultMaxCapacity, p.MinCapacity))
	p.Concurrent = p.Concurrent || p.Blocks
	return &Target{p: p, open: open}
}

// The counters.
const (
	counterWritten = iota
	counterFull
	counterMostBytes
	counterWraps
	counterOverwritten
	counterRefusedWhole
	counterRaced
)

// Spec describes the target.
func (t *Target) Spec() (machine.Spec, error) {
	p := &t.p
	if err := p.check(); err != nil {
		return machine.Spec{}, fmt.Errorf("the BufferPromises make no sense: %w", err)
	}
	counters := waiting.Counters([waiting.OwnCounters]machine.Counter{
		counterWritten:      {Name: "bytes written"},
		counterFull:         {Name: "times full", Never: waiting.If(!p.Unbounded, "a full buffer")},
		counterMostBytes:    {Name: "most bytes", Peak: true},
		counterWraps:        {Name: "most times round", Peak: true, Never: "wrapping round"},
		counterOverwritten:  {Name: "bytes overwritten", Never: waiting.If(p.Overwrites, "Overwrites: a write on a full buffer")},
		counterRefusedWhole: {Name: "writes refused whole", Never: waiting.If(p.AllOrNothing && !p.Unbounded && !p.Blocks, "AllOrNothing: a write that fits in part")},
		counterRaced:        {Name: "bytes passed between racing goroutines"},
	}, waiting.Claims{
		Wakes: waiting.If(p.Blocks, "Blocks"), CloseWakes: waiting.If(p.Blocks, "Blocks"), CloseOverlaps: waiting.If(p.Blocks, "Blocks"),
		Overlaps: waiting.If(p.Concurrent, "Concurrent"),
	})
	return waiting.Spec(t.open != nil, p.MinCapacity, p.MaxCapacity, counters, fields)
}

// Open makes a fresh instance. One that can have waiters lives in a bubble, if the runner offers one.
func (t *Target) Open(env *machine.Env, params script.Params) (machine.Machine, error) {
	m := &bufferMachine{target: t, p: &t.p, env: env, capacity: int(params[script.Capacity])}
	var err error
	if m.holds, err = t.p.holds(m.capacity); err != nil {
		return nil, err
	}
	m.clock.Env, m.clock.Patience, m.clock.Step = env, &t.Patience, m.step
	if err := m.clock.Open(t.p.Blocks && !t.p.RealTime, m.open); err != nil {
		return nil, err
	}
	return m, nil
}
