package bestfit

import "testing"

// A stamp of 0 would make a live block look spare, and the first batch is the one that lies near it.
func TestTheFirstStampsOfAProcessAreNotZero(t *testing.T) {
	taken := stampsTaken.Swap(0)
	defer stampsTaken.Store(taken)
	var s stamper
	for i := range 2 * stampBatch {
		if s.stamp() == 0 {
			t.Fatalf("stamp %d is 0", i)
		}
	}
}

// Priorities have 32 bits, so among many holes some are equal.
func TestValidateAcceptsEqualPriorities(t *testing.T) {
	p := newFixture(t)
	p.leaf.priority = p.holes[p.leaf.parent].priority
	if err := p.Validate(); err != nil {
		t.Error(err)
	}
}
