package defect

import "github.com/allocheck/allocheck/props"

// fatalChain returns the chain with the method that D replaces.
func fatalChain[D interface {
	~struct{ *chain }
	chainMethods
}](name string, shortest int, about string, rule props.Rule) Defect {
	d := chainAllocator(func(c *chain) chainMethods { return D{c} }).defect(name, shortest, about, rule)
	d.Fatal = true
	return d
}

func init() {
	register(chainAllocator(func(c *chain) chainMethods { return c }).base("chain"),
		fatalChain[refusalKeepsLock]("refusal-keeps-lock", 2, "a refused request returns with the lock still held", props.RuleHang),
		fatalChain[walkRestarts]("walk-never-ends", 5, "the search for a freed block's place never gets past the first hole", props.RuleHang),
		fatalChain[unlocksTwice]("refused-realloc-unlocks-twice", 2, "a refused realloc unlocks, and so does its defer", props.RuleCrash),
		fatalChain[mergeRecurses]("merge-recurses-for-ever", 2, "merging recurses before it has changed anything", props.RuleCrash),
		fatalChain[listingRepeats]("listing-eats-memory", 3, "listing the holes adds the second one again and again", props.RuleCrash),
	)
}

type refusalKeepsLock struct{ *chain }

func (c refusalKeepsLock) alloc(size uint64) (uint64, error) {
	c.mu.Lock()
	start, err := c.take(size)
	if err != nil {
		return 0, err
	}
	c.mu.Unlock()
	return start, nil
}

type walkRestarts struct{ *chain }

func (c walkRestarts) before(start uint64) *chainHole {
	prev := &c.head
	for prev.next != nil && prev.next.start < start {
		prev = c.head.next
	}
	return prev
}

type unlocksTwice struct{ *chain }

func (c unlocksTwice) realloc(start, size uint64) (uint64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	moved, err := c.take(size)
	if err != nil {
		c.mu.Unlock()
		return 0, err
	}
	c.release(start)
	return moved, nil
}

type mergeRecurses struct{ *chain }

func (c mergeRecurses) mergeFollowing(h *chainHole) {
	if next := h.next; next != nil && h.start+h.size == next.start {
		c.self.mergeFollowing(h)
		h.size, h.next = h.size+next.size, next.next
	}
}

type listingRepeats struct{ *chain }

func (c listingRepeats) holes() []chainHole {
	var all []chainHole
	for h := c.head.next; h != nil; h = c.head.next.next {
		all = append(all, *h)
	}
	return all
}
