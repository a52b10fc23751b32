//go:build unix

package isolate

import (
	"strings"
	"testing"

	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
)

// bothEnds returns one journal, mapped as a child and as a parent would.
func bothEnds(t *testing.T) (child, parent *journal) {
	t.Helper()
	file, err := sharedFile(journalSize)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close() //nolint:errcheck // nothing to flush
	var ends [2]*journal
	for i := range ends {
		if ends[i], err = mapJournal(file); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(ends[i].unmap)
	}
	return ends[0], ends[1]
}

func parse(t *testing.T, steps string) script.Script {
	t.Helper()
	s, err := script.Parse("test", strings.NewReader("allocheck 1\ncapacity 9\n"+strings.ReplaceAll(steps, ";", "\n")))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func write(j *journal, s script.Script, given int) {
	j.Open(s.Params, &run.Tally{Runs: 2, Ops: 10})
	for i, step := range s.Steps {
		j.Step(i, script.Step{Op: blockdef.Reset}, true) // as if it were skipped
		j.Step(i, step, i < given)
	}
}

func TestTheParentReadsTheLastRun(t *testing.T) {
	child, parent := bothEnds(t)
	want := parse(t, `a = aligned 0xffffffffffffffff 8; action "trim all" 1; action x 2; action "trim all" 3; free a`)
	write(child, parse(t, "a = alloc 1; b = alloc 2; c = alloc 3; free a; free b; free c"), 6)
	write(child, want, 4)
	if r := parent.result(); !r.Script.Equal(want) || r.Given != 4 || r.Tally.Runs != 2 || r.Tally.Ops != 15 || r.Tally.Steps[commondef.Action] != 3 {
		t.Errorf("%+v", r)
	}
	if allocations := testing.AllocsPerRun(10, func() { child.Step(0, want.Steps[1], true) }); allocations != 0 {
		t.Errorf("a step makes %v allocations", allocations)
	}
}

func TestAHistoryKeepsTheRunsNamesApart(t *testing.T) {
	child, parent := bothEnds(t)
	child.keepAll = true
	last := parse(t, "a = alloc 3; realloc a 4")
	for _, run := range []script.Script{parse(t, "a = alloc 1; b = alloc 2; free a"), parse(t, ""), last} {
		write(child, run, 9)
	}
	if got := parent.history(); !got.Equal(parse(t, "a = alloc 1; b = alloc 2; free a; c = alloc 3; realloc c 4")) {
		t.Error(got)
	}
	if got := parent.result().Script; !got.Equal(last) {
		t.Error(got)
	}
}

func TestAWildWriteDoesNotHarmTheParent(t *testing.T) {
	child, parent := bothEnds(t)
	write(child, parse(t, "a = alloc 1; action x 1; b = alloc 2; reset"), 4)
	child.steps[0].op, child.steps[1].label.end, child.steps[2].name, child.given = 200, 1<<31, 1<<31, 1<<31
	if r := parent.result(); !r.Script.Equal(parse(t, "reset")) || r.Given != 1 {
		t.Errorf("%+v", r)
	}
	child.first = 1 << 31
	if r := parent.result(); len(r.Script.Steps) != 0 {
		t.Errorf("%+v", r)
	}
}
