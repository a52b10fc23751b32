package defect

import "github.com/allocheck/allocheck/props"

func init() {
	drops := handoffQueueOf(func(q *handoffQueue) handoffMethods { return timeoutDropsItem{q} })
	register(handoffQueueOf(func(q *handoffQueue) handoffMethods { return q }).base("queue that hands off"),
		drops.defect("queue-timeout-drops-item", 2, "a Pop that times out starts again, though it may just have been handed an item",
			props.RuleWakeup, props.RuleLost, props.RuleOrder, props.RulePhantom, props.RuleOverfull, props.RuleLinearizable).narrow(),
	)
}

type timeoutDropsItem struct{ *handoffQueue }

func (q timeoutDropsItem) timedOut(waiter chan uint64) (uint64, bool) {
	q.leave(waiter)
	return 0, false
}
