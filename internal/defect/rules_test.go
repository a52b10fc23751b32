package defect_test

import (
	"slices"
	"testing"

	_ "github.com/allocheck/allocheck/internal/catalog" // the rules of every built-in kind
	"github.com/allocheck/allocheck/internal/defect"
	"github.com/allocheck/allocheck/internal/kinds/malloc/mallocdef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/props"
)

func TestEveryRuleHasADefectOfItsOwn(t *testing.T) {
	for _, rule := range machine.Rules() {
		if rule == mallocdef.RuleReturnCode {
			continue // its defects are written in C, and .ci/checks/clib has them
		}
		if !slices.ContainsFunc(defect.All(), func(d defect.Defect) bool { return slices.Equal(d.Rules, []props.Rule{props.Rule(rule)}) }) {
			t.Errorf("no defect is caught by the rule %s alone", rule)
		}
	}
}
