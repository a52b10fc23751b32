package main

import (
	"flag"
	"testing"

	"pgregory.net/rapid"

	"github.com/allocheck/allocheck/internal/defect"
)

// A false alarm would flatter the baseline.
func TestThePlainTestPassesTheBases(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	for _, base := range defect.Bases() {
		if test := plainTest(defect.Defect{Allocator: base.Allocator, Queue: base.Queue}); test != nil {
			t.Run(base.Name, rapid.MakeCheck(func(t *rapid.T) { test(t, new(int)) }))
		}
	}
}

// To leave out a defect that the plain test finds would flatter the harness.
func TestThePlainTestPassesWhatIsHiddenFromIt(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	used := map[string]bool{}
	for _, d := range defect.All() {
		if what := hiddenBy(d); what != "" {
			used[what] = true
			t.Run(d.Name, rapid.MakeCheck(func(t *rapid.T) { plainTest(d)(t, new(int)) }))
		}
	}
	for _, o := range omissions {
		if !used[o.what] {
			t.Errorf("no defect is hidden because the plain test never %s", o.what)
		}
	}
}
