package main

import (
	"strings"
	"testing"
	"time"

	"github.com/allocheck/allocheck/internal/defect"
)

func TestThePlainTestIsComparedOnWhatItCanShow(t *testing.T) {
	b, err := newBoard(&options{seeds: 1, limit: 1, defects: "/(end-wraps|first-in-bin|realloc-overlap)$", engines: []string{engineDefault, enginePlain}})
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range b.rows {
		row[0].tries = []result{{Found: true, CPU: 1260 * time.Millisecond}}
		if c := row[1]; c.applicable() {
			c.tries = []result{{Found: c.defect.Name == "realloc-overlap", CPU: time.Millisecond}}
		}
	}
	for _, want := range []string{
		"Of the 2 defects that plain-rapid can show, it finds 1 and the default engine 2. On the 1 that both find, their median CPU is 1.0 ms and 1300 ms.",
		"| judges the choice of hole | first-in-bin |",
		"| first-in-bin | 2 | 1/1, 1300 ms | n/a |",
	} {
		if !strings.Contains(b.markdown(), want) {
			t.Errorf("no %q in\n%s", want, b.markdown())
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
