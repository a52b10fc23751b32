package wire

import (
	"slices"
	"testing"

	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
)

func TestAnAddedVerbChangesNoMove(t *testing.T) {
	later := slices.Concat([]machine.Verb{{Op: blockdef.AllocHuge, Added: true}}, testVerbs, []machine.Verb{{Op: commondef.Collect, Slow: true, Added: true}})
	for flow := range byte(4) {
		for key := range uint64(radix) {
			if was, is := testVerbs[choose(testVerbs, flow, key)], later[choose(later, flow, key)]; is.Op != was.Op || is.Label != was.Label {
				t.Errorf("flow %d and key %d chose %v, and now %v", flow, key, was.Op, is.Op)
			}
		}
	}
}
