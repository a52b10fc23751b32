package buffers

import (
	"bytes"
	"testing"
)

func TestTheSequenceHasNoZeroNoJunkAndNoShortPeriod(t *testing.T) {
	p := fill(make([]byte, 2*period), 0)
	if !bytes.HasPrefix(p, []byte("abc")) || bytes.IndexByte(p, 0) >= 0 || bytes.IndexByte(p, junk) >= 0 {
		t.Errorf("it begins %q, or holds a byte that it must not", p[:8])
	}
	for _, from := range []int{0, 26, 1000, 70_000} {
		if next := 1 + bytes.Index(p[from+1:], p[from:from+8]); next != period {
			t.Errorf("the 8 bytes at %d come again after %d", from, next)
		}
	}
}
