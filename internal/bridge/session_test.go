package bridge_test

import (
	"reflect"
	"testing"

	"github.com/allocheck/allocheck/internal/bridge"
	"github.com/allocheck/allocheck/internal/catalog"
	"github.com/allocheck/allocheck/internal/generate/loops"
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

// rapid describes its draws by the verbs after the run has ended.
func TestASessionKeepsItsVerbsWhenTheMachineIsReused(t *testing.T) {
	entry, err := catalog.Lookup("bestfit")
	if err != nil {
		t.Fatal(err)
	}
	checker, err := bridge.NewChecker(handle.Target(entry.Target).Unwrap(), []handle.Option{}, search.Config{})
	if err != nil {
		t.Fatal(err)
	}
	var kept, want []machine.Verb
	for capacity := uint64(1000); capacity < 1020; capacity++ {
		s := checker.Open(t.Context(), loops.Plan{Params: script.Params{script.Capacity: capacity}})
		if !reflect.DeepEqual(kept, want) {
			t.Errorf("the verbs of the session before have become %+v, from %+v", kept, want)
		}
		kept, want = s.Verbs, machine.CloneVerbs(s.Verbs)
		if r, err := s.End(); err != nil || r.Violation != nil || len(kept) == 0 {
			t.Fatalf("%d verbs, %v, %v", len(kept), r.Violation, err)
		}
	}
}
