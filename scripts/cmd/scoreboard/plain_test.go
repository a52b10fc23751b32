package main

import (
	"flag"
	"strings"
	"testing"
	"time"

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

func TestTable(t *testing.T) {
	d := defect.Defect{Name: "slip", Shortest: 4}
	b := &board{options: &options{engines: []string{engineRapid, enginePlain}}, rows: [][]*cell{{
		{defect: d, tries: []result{{true, time.Second, 4, ""}, {}, {true, time.Millisecond, 6, ""}, {true, 20 * time.Millisecond, 0, ""}}},
		{defect: d},
	}}}
	for _, want := range []string{"| slip | 4 | 3/4, 20 ms, 6 | n/a |", "| rapid | 1 | 1 | 0 | 3/4 | 20 ms | 20 ms | 1.50 | 1.50 |"} {
		if !strings.Contains(b.markdown(), want) {
			t.Errorf("no %q in\n%s", want, b.markdown())
		}
	}
}
