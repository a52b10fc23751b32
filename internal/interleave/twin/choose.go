package twin

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const ownModule = "github.com/allocheck/allocheck"

// ownTargets are the folders of this module that hold code under test. The rest is the harness, which a
// scheduler must not interrupt.
var ownTargets = []string{"allocators", "gpu/mock", "internal/defect", "internal/catalog"}

func (p *listed) isHarness() bool {
	if p.Module == nil || p.Module.Path != ownModule || strings.HasSuffix(p.Name, "_test") {
		return false
	}
	if p.path() == ownModule+"/allocators" { // the harness imports its errors, and would have to be compiled again
		return true
	}
	return !slices.ContainsFunc(ownTargets, func(folder string) bool { return strings.HasPrefix(p.path()+"/", ownModule+"/"+folder+"/") })
}

// choose returns the packages to rewrite: all but the standard library, the harness, and the modules that
// the harness imports.
func (b *builder) choose() (chosen []*listed) {
	harnessNeeds := map[string]bool{}
	for _, p := range b.packages {
		if p.isHarness() && p.ImportPath == p.path() && p.Name != "main" {
			for _, path := range p.Deps {
				harnessNeeds[path] = !strings.HasPrefix(path, ownModule+"/")
			}
		}
	}
	for _, p := range b.packages {
		generated := p.ImportPath == b.Package+".test"
		if !p.Standard && p.Module != nil && !generated && !p.isHarness() && !harnessNeeds[p.ImportPath] && len(p.GoFiles)+len(p.CgoFiles) > 0 {
			chosen = append(chosen, p)
		}
	}
	return chosen
}

// mostNamed is how many packages are worth listing one by one.
const mostNamed = 16

func describe(chosen []*listed) (t Twin) {
	perModule := map[string]int{}
	for _, p := range chosen {
		perModule[p.Module.Path]++
		if len(p.CgoFiles)+len(p.SysoFiles) > 0 {
			t.Native = append(t.Native, "the C in "+p.path())
		} else if len(p.SFiles) > 0 {
			t.Native = append(t.Native, "the assembly in "+p.path())
		}
	}
	for _, p := range chosen {
		if len(chosen) <= mostNamed || perModule[p.Module.Path] == 1 {
			t.Instrumented = append(t.Instrumented, p.path())
			delete(perModule, p.Module.Path)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(perModule)) {
		t.Instrumented = append(t.Instrumented, fmt.Sprintf("%d packages of %s", perModule[path], path))
	}
	return t
}
