package defect

import (
	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/props"
)

func init() {
	late := channelQueueOf(func(q *channelQueue) channelMethods { return flagAfterEmpty{q} })
	register(channelQueueOf(func(q *channelQueue) channelMethods { return q }).base("channel with a flag"),
		late.defect("queue-empty-then-closed", 3, "Pop finds the channel empty and then looks at the closed flag", props.RuleClosed, props.RuleLinearizable).narrow(),
	)
}

type flagAfterEmpty struct{ *channelQueue }

func (q flagAfterEmpty) tryPop() (uint64, bool, error) {
	select {
	case v := <-q.items:
		return v, true, nil
	default:
	}
	if q.closed.Load() {
		return 0, false, allocators.ErrClosed
	}
	return 0, false, nil
}
