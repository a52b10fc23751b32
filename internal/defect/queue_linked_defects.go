package defect

import "github.com/allocheck/allocheck/props"

func init() {
	early := linkedQueueOf(func(q *linkedQueue) linkedMethods { return linksBeforeWriting{q} })
	register(linkedQueueOf(func(q *linkedQueue) linkedMethods { return q }).base("linked queue"),
		early.defect("queue-links-early", 2, "a push links its node before it writes the value, under a lock that pops do not take",
			props.RulePhantom, props.RuleLost, props.RuleLinearizable).narrow(),
	)
}

type linksBeforeWriting struct{ *linkedQueue }

func (q linksBeforeWriting) link(v uint64) {
	node := &queueNode{}
	q.tail.next.Store(node)
	q.tail = node
	q.tail.value = v
}
