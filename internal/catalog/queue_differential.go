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

// lockstepQueues makes each call on the model, the ring and the device queue, which must agree exactly.
// That is more than the rules ask: they leave open how a closed queue refuses a call.
type lockstepQueues struct {
	model  model.Queue[uint64]
	ring   *ring.Ring[uint64]
	device *valueQueue
}

func differentialQueue(open queueDevice) machine.Target {
	// NoCancel, because a call whose context has ended may succeed or fail, so the three need not agree.
	return queues.NewWithFree(queues.Promises{NoCancel: true, CloseDrains: true}, func(capacity int) (queues.Queue, func() error, error) {
		r, err := ring.New[uint64](capacity)
		if err != nil {
			return queues.Queue{}, nil, err
		}
		d, err := newValueQueue(open, capacity)
		if err != nil {
			return queues.Queue{}, nil, err
		}
		t := &lockstepQueues{model.Queue[uint64]{Capacity: capacity}, r, d}
		return queues.Queue{
			TryPush: t.tryPush, TryPop: t.tryPop, Push: t.push, Pop: t.pop, Len: t.len,
			Validate: d.validate, Close: t.close,
		}, d.free, nil
	})
}

// A queueAnswer is what a call returned.
type queueAnswer struct {
	Value uint64
	OK    bool
	Err   error
}

func tryPopAnswer(v uint64, ok bool, err error) queueAnswer { return queueAnswer{v, ok, err} }
func tryPushAnswer(ok bool, err error) queueAnswer          { return queueAnswer{0, ok, err} }
func blockingAnswer(v uint64, err error) queueAnswer        { return queueAnswer{v, err == nil, err} }

// mustAgree returns the model's answer, and panics with a violation unless the others gave it too.
func mustAgree(call string, want, ring, device queueAnswer) queueAnswer {
	for i, got := range [...]queueAnswer{ring, device} {
		sameErr := (got.Err == nil) == (want.Err == nil) && (got.Err == nil || errors.Is(got.Err, allocators.ErrClosed))
		if got.Value != want.Value || got.OK != want.OK || !sameErr {
			panic(commondef.RuleModel.Broke("%s: the %s answers %+v, and the model %+v", call, [...]string{"ring", "device queue"}[i], got, want))
		}
	}
	return want
}

func (t *lockstepQueues) tryPush(v uint64) (bool, error) {
	a := mustAgree("TryPush", tryPushAnswer(t.model.TryPush(v)),
		tryPushAnswer(t.ring.TryPush(v)), tryPushAnswer(t.device.tryPush(v)))
	return a.OK, a.Err
}

func (t *lockstepQueues) tryPop() (uint64, bool, error) {
	a := mustAgree("TryPop", tryPopAnswer(t.model.TryPop()),
		tryPopAnswer(t.ring.TryPop()), tryPopAnswer(t.device.tryPop()))
	return a.Value, a.OK, a.Err
}

func (t *lockstepQueues) push(ctx context.Context, v uint64) error {
	return mustAgree("Push", tryPushAnswer(t.model.TryPush(v)),
		blockingAnswer(0, t.ring.Push(ctx, v)), blockingAnswer(0, t.device.push(ctx, v))).Err
}

func (t *lockstepQueues) pop(ctx context.Context) (uint64, error) {
	a := mustAgree("Pop", tryPopAnswer(t.model.TryPop()),
		blockingAnswer(t.ring.Pop(ctx)), blockingAnswer(t.device.pop(ctx)))
	return a.Value, a.Err
}

func (t *lockstepQueues) len() int {
	count := func(n int) queueAnswer { return queueAnswer{Value: uint64(n)} }
	return int(mustAgree("Len", count(t.model.Len()), count(t.ring.Len()), count(t.device.Len())).Value)
}

func (t *lockstepQueues) close() error {
	t.model.Close()
	t.ring.Close()
	return t.device.Close()
}
