package blocks

import "testing"

func TestPatternsDifferByBlockAndPosition(t *testing.T) {
	b := make([]byte, 3*period)
	fill(b, 7, 0, len(b))
	if bad := mismatch(b, 7, 0, len(b)); bad != -1 {
		t.Fatalf("a fresh pattern is wrong at %d", bad)
	}
	for shift := 1; shift <= 8192; shift++ {
		if mismatch(b[shift:], 7, 0, 8) < 0 || mismatch(b, 7+uint32(shift), 0, 8) < 0 {
			t.Fatalf("8 bytes pass for those %d bytes or blocks away", shift)
		}
	}
	for _, at := range []int{0, mostCopied - 1, mostCopied, period, len(b) - 1} {
		was := b[at]
		if b[at] = 0; mismatch(b, 7, 0, len(b)) != at {
			t.Fatalf("a zero at %d is not seen", at)
		}
		b[at] = was
	}
}
