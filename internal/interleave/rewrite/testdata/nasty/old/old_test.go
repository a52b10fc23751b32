package old

import (
	"flag"
	"testing"
)

var _ = flag.Bool("rewritten", false, "")

func TestShared(t *testing.T) {
	if a, b, c, d := Shared(); !(a && b && c && d) {
		t.Error(a, b, c, d)
	}
}
