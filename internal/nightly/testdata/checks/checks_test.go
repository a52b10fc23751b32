// Package checks stands for somebody else's module, with no fuzz function. .ci/checks/workflow gives it a go.mod.
package checks

import (
	"testing"

	"example.com/checks/kit"
)

func TestHeap(t *testing.T) { kit.Verify(t, 8) }

func TestLoop(t *testing.T) {
	for range 8 {
		kit.Verify(t, 1)
	}
}

func TestTable(t *testing.T) {
	t.Run("heap", func(t *testing.T) { kit.Verify(t, 8) })
	t.Run("text", func(t *testing.T) { t.Fatal("x\r# heading\n::error::text") })
}

func TestUnrelated(t *testing.T) { t.Fatal("it needs a database") }
