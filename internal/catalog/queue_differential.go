package catalog

import (
	"context"
	"errors"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/queue/ring"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/model"
)

// A queueTrio makes each call on the model, the ring and the device queue, which must agree exactly:
// unlike the rules, on how a closed queue says no as well.
type queueTrio struct {
	model  model.Queue[uint64]
	ring   *ring.Ring[uint64]
	device *valueQueue
}

func differentialQueue(open queueDevice) machine.Target {
	// With its context done, a call may go either way, and so the three need not agree.
	return queues.NewWithFree(queues.Promises{NoCancel: true, CloseDrains: true}, func(capacity int) (queues.Queue, func() error, error) {
		r, err := ring.New[uint64](capacity)
		if err != nil {
			return queues.Queue{}, nil, err
		}
		d, err := newValueQueue(open, capacity)
		if err != nil {
			return queues.Queue{}, nil, err
		}
		t := &queueTrio{model.Queue[uint64]{Capacity: capacity}, r, d}
		return queues.Queue{
			TryPush: t.tryPush, TryPop: t.tryPop, Push: t.push, Pop: t.pop, Len: t.len,
			Validate: d.judge, Close: t.close,
		}, d.free, nil
	})
}

// A queueAnswer is what a call returned.
type queueAnswer struct {
	Value uint64
	OK    bool
	Err   error
}

func tried(v uint64, ok bool, err error) queueAnswer { return queueAnswer{v, ok, err} }
func triedPush(ok bool, err error) queueAnswer       { return queueAnswer{0, ok, err} }
func waited(v uint64, err error) queueAnswer         { return queueAnswer{v, err == nil, err} }

// agreed returns the model's answer, if the others have given it too.
func agreed(call string, want, ring, device queueAnswer) queueAnswer {
	for i, got := range [...]queueAnswer{ring, device} {
		if got.Value != want.Value || got.OK != want.OK || (got.Err == nil) != (want.Err == nil) || got.Err != nil && !errors.Is(got.Err, allocators.ErrClosed) {
			panic(commondef.RuleModel.Broke("%s: the %s answers %+v, and the model %+v", call, [...]string{"ring", "device queue"}[i], got, want))
		}
	}
	return want
}

func (t *queueTrio) tryPush(v uint64) (bool, error) {
	a := agreed("TryPush", triedPush(t.model.TryPush(v)), triedPush(t.ring.TryPush(v)), triedPush(t.device.tryPush(v)))
	return a.OK, a.Err
}

func (t *queueTrio) tryPop() (uint64, bool, error) {
	a := agreed("TryPop", tried(t.model.TryPop()), tried(t.ring.TryPop()), tried(t.device.tryPop()))
	return a.Value, a.OK, a.Err
}

func (t *queueTrio) push(ctx context.Context, v uint64) error {
	return agreed("Push", triedPush(t.model.TryPush(v)), waited(0, t.ring.Push(ctx, v)), waited(0, t.device.push(ctx, v))).Err
}

func (t *queueTrio) pop(ctx context.Context) (uint64, error) {
	a := agreed("Pop", tried(t.model.TryPop()), waited(t.ring.Pop(ctx)), waited(t.device.pop(ctx)))
	return a.Value, a.Err
}

func (t *queueTrio) len() int {
	count := func(n int) queueAnswer { return queueAnswer{Value: uint64(n)} }
	return int(agreed("Len", count(t.model.Len()), count(t.ring.Len()), count(t.device.Len())).Value)
}

func (t *queueTrio) close() error {
	t.model.Close()
	t.ring.Close()
	return t.device.Close()
}
