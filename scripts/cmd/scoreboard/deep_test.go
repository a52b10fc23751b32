package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allocheck/allocheck/internal/defect"
	"github.com/allocheck/allocheck/internal/defect/deep"
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/search"
	"github.com/allocheck/allocheck/props"
)

var deepTry = flag.String("try", "", "a request in JSON, for TestDeepTry")

// TestDeepTry makes one try for --deep, and prints its result. A miss is no failure.
//
//nightly:skip
func TestDeepTry(t *testing.T) {
	if *deepTry == "" {
		t.Skip("scripts/scoreboard --deep runs it")
	}
	var req request
	if err := json.Unmarshal([]byte(*deepTry), &req); err != nil {
		t.Fatal(err)
	}
	all := defect.All()
	d := all[slices.IndexFunc(all, func(d defect.Defect) bool { return d.Name == req.Defect })]
	if req.Seed != deep.Seed || d.NeedsCoverage && testing.CoverMode() == "" {
		t.Fatalf("the build has the seed %d and the cover mode %q, which do not suit the try", deep.Seed, testing.CoverMode())
	}
	var result deepResult
	start := time.Now()
	c := search.Config{
		Seed: req.Seed, Budget: req.Limit,
		Bubble: func(f func()) { synctest.Test(t, func(*testing.T) { f() }) },
		Found:  func(*search.Failure) { result.Found, result.Time = true, time.Since(start) },
	}
	if !req.Shrink {
		c.ShrinkBudget = -1
	}
	t.Context().Done() // makes its channel now, which else would belong to the first bubble that asks for it
	r, err := search.Search(t.Context(), handle.Target(d.Target).Unwrap(), c)
	if err != nil {
		t.Fatal(err)
	}
	if r.Failure != nil {
		if result.Rule = props.Rule(r.Failure.Rule); req.Shrink {
			result.Lines = len(r.Failure.Script.Steps)
		}
	}
	fmt.Print(resultPrefix)
	if err := json.NewEncoder(os.Stdout).Encode(result); err != nil {
		t.Fatal(err)
	}
}

func TestTheDeepTableCountsMissesAndUnshrunkFinds(t *testing.T) {
	found, missed := &deepRow{defect: defect.Defect{Name: "found"}}, &deepRow{defect: defect.Defect{Name: "missed"}}
	for _, r := range []deepResult{
		{Found: true, Time: 30 * time.Millisecond, Lines: 4}, {}, {Found: true, Time: 2 * time.Second}, {Found: true, Time: 20 * time.Millisecond},
	} {
		found.add(r)
		missed.add(deepResult{})
	}
	const want = "| found | 3/4 | 30 ms | 2000 ms | 4 | 4 |\n| missed | 0/4 | - | - | - | - |\n"
	if got := deepMarkdown([]*deepRow{found, missed}); !strings.Contains(got, want) {
		t.Errorf("want the rows\n%sgot\n%s", want, got)
	}
}
