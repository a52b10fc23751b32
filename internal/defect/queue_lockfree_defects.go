package defect

import (
	"sync/atomic"

	"github.com/allocheck/allocheck/props"
)

type soundStampedRing struct{ *stampedRing }

func init() {
	var (
		mayGiveUp    = props.QueuePromises{Concurrent: true, SpuriousFail: true, RealTime: true}
		neverGivesUp = props.QueuePromises{Concurrent: true, RealTime: true}
		anyWrong     = []props.Rule{props.RulePhantom, props.RuleLost, props.RuleOrder, props.RuleFull, props.RuleOverfull, props.RuleLinearizable}
	)
	register(stampedWith[soundStampedRing](mayGiveUp).base("lock-free ring that may give up"),
		stampedWith[stampsCollide](tryQueue).defect("queue-capacity-one", 2, "with one cell, the stamp for filled is that for vacant on the next lap", props.RuleOverfull),
		stampedWith[claimNotAtomic](mayGiveUp).racy("queue-claim-races", "a position is claimed with a load and a store", anyWrong...),
		stampedWith[stampsBeforeWriting](mayGiveUp).racy("queue-publishes-early", "a push stamps its cell before it writes the value", anyWrong...),
		stampedWith[stampsBeforeReading](mayGiveUp).racy("queue-frees-cell-early", "a pop stamps its cell before it reads the value", anyWrong...),
	)
	register(stampedWith[soundStampedRing](neverGivesUp).base("lock-free ring"),
		stampedWith[busyMeansFull](neverGivesUp).racy("queue-contended-looks-full", "a push that loses its cell to another says that the ring is full", props.RuleFull, props.RuleLinearizable),
	)
}

type stampsCollide struct{ *stampedRing }

func (r stampsCollide) filled(position uint64) uint64 { return r.vacant(position + 1) }

type claimNotAtomic struct{ *stampedRing }

func (r claimNotAtomic) claim(end *atomic.Uint64, position uint64) bool {
	if end.Load() != position {
		return false
	}
	end.Store(position + 1)
	return true
}

type stampsBeforeWriting struct{ *stampedRing }

func (r stampsBeforeWriting) publish(c *stampedCell, position, v uint64) {
	c.stamp.Store(r.filled(position))
	c.value.Store(v)
}

type stampsBeforeReading struct{ *stampedRing }

func (r stampsBeforeReading) consume(c *stampedCell, position uint64) uint64 {
	c.stamp.Store(r.vacant(position + r.size()))
	return c.value.Load()
}

type busyMeansFull struct{ *stampedRing }

func (r busyMeansFull) isFull(uint64) bool { return true }
