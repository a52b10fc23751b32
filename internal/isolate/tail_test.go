package isolate

import (
	"strings"
	"testing"
)

func TestATailKeepsTheEndOfMuchOutput(t *testing.T) {
	var out tail
	for range 100 {
		_, _ = out.Write(make([]byte, tailSize/8))
	}
	_, _ = out.Write([]byte("the end"))
	if text := out.String(); len(text) < tailSize || len(text) > 2*tailSize || !strings.HasSuffix(text, "the end") {
		t.Errorf("it kept %d bytes", len(text))
	}
}
