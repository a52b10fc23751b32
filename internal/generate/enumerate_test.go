package generate

import (
	"fmt"
	"slices"
	"testing"

	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/script"
)

func scriptsOf(alphabet, before []script.Step, length int) (all []string) {
	if len(before) == length {
		return []string{fmt.Sprint(before)}
	}
	for step := range InGoroutines(WithNames(alphabet, 0), before, len(before) == length-1) {
		all = append(all, scriptsOf(alphabet, append(slices.Clip(before), step), length)...)
	}
	return all
}

func TestEachWayToShareStepsOutIsEnumeratedOnce(t *testing.T) {
	got := scriptsOf([]script.Step{{Op: queuedef.Len}}, nil, 3)
	want := []string{"[len len len]", "[len 1: len 2: len]", "[1: len 2: len len]", "[1: len 2: len 2: len]", "[1: len 2: len 3: len]"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	// Two steps in order in four ways, and overlapping in three.
	if got := scriptsOf([]script.Step{{Op: queuedef.TryPush}, {Op: queuedef.TryPop}}, nil, 2); len(got) != 7 {
		t.Errorf("got %q", got)
	}
}
