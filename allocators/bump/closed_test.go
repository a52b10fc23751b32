package bump_test

import (
	"fmt"
	"testing"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/allocators/bump"
)

func TestNothingRevivesASliceAfterClose(t *testing.T) {
	for _, marked := range []bool{false, true} {
		a := newArena(t)
		s := bump.NewSlice(a, 1)
		if marked {
			a.Mark()
		}
		wantError(t, "Close", a.Close(), nil)
		for resets := range 3 {
			what := fmt.Sprintf("Len after Close and %d Resets, marked %v", resets, marked)
			wantError(t, what, panicOf(func() { s.Len() }), allocators.ErrBadBlock)
			a.Reset()
		}
	}
}
