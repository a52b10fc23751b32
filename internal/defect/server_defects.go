package defect

import "github.com/allocheck/allocheck/props"

func init() {
	shared := rangeServerAllocator(func(s *rangeServer) rangeServerMethods { return sharesReplyChannel{s, s.replyChannel()} })
	register(rangeServerAllocator(func(s *rangeServer) rangeServerMethods { return s }).base("server of ranges"),
		shared.defect("replies-swapped", 2, "all calls share a channel for the goroutine's replies, so one may take another's",
			props.RuleOverlap, props.RuleBounds, props.RuleFree, props.RuleFit).narrow(),
	)
}

type sharesReplyChannel struct {
	*rangeServer
	replies chan rangeReply // made once, to save an allocation in each call
}

func (s sharesReplyChannel) replyChannel() chan rangeReply { return s.replies }
