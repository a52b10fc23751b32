package defect

import "github.com/allocheck/allocheck/props"

func init() {
	register(downwardAllocator(func(d *downward) downwardMethods { return d }).base("downward arena"),
		downwardAllocator(func(d *downward) downwardMethods { return oldAlignment{d} }).
			defect("grow-keeps-old-alignment", 2, "a block that grows in place is aligned as it was, and not as is now asked", props.RuleAlignment),
	)
}

type oldAlignment struct{ *downward }

func (d oldAlignment) slide(end, size, align int) int {
	if size > end-d.bottom {
		align = min(align, max(d.bottom&-d.bottom, 1))
	}
	return d.downward.slide(end, size, align)
}
