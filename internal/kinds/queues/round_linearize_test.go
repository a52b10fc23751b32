package queues

import (
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/allocheck/allocheck/internal/kinds/waiting"
	"github.com/allocheck/allocheck/model"
)

func at(worker int, start, end int64, s side, value uint64, ok bool) event {
	return event{Call: call{side: s, value: value, ok: ok}, Lane: worker, Start: start, End: end}
}

func TestLinearize(t *testing.T) {
	overlapping := []event{at(0, 1, 6, in, 1, true), at(1, 3, 4, in, 2, true), at(2, 7, 8, out, 2, true), at(2, 9, 10, out, 1, true)}
	inTurn := []event{at(0, 1, 2, in, 1, true), at(1, 3, 4, in, 2, true), at(2, 7, 8, out, 2, true), at(2, 9, 10, out, 1, true)}
	fullThenEmpty := []event{at(0, 1, 8, in, 1, true), at(1, 3, 4, in, 2, false), at(1, 5, 6, out, 0, false)}
	emptyThenFull := []event{at(0, 1, 8, in, 1, true), at(1, 3, 4, out, 0, false), at(1, 5, 6, in, 2, false)}
	for name, c := range map[string]struct {
		history      []event
		holds, limit int
		want         porcupine.CheckResult
		stuckAt      int64
	}{
		"pushes that overlap go either way":   {overlapping, 2, 100, porcupine.Ok, 0},
		"pushes in turn keep their order":     {inTurn, 2, 100, porcupine.Illegal, 8},
		"more than it holds":                  {overlapping, 1, 100, porcupine.Illegal, -1},
		"full, and then empty with no pop":    {fullThenEmpty, 1, 100, porcupine.Illegal, 6},
		"empty, and then full":                {emptyThenFull, 1, 100, porcupine.Ok, 0},
		"a legal history that takes too long": {overlapping, 2, 3, porcupine.Unknown, 0},
		"an illegal one that does":            {inTurn, 2, 2, porcupine.Unknown, 0},
	} {
		if got, stuck := waiting.Linearize(c.history, fifoModel(model.Queue[uint64]{Capacity: c.holds}), c.limit); got != c.want || c.stuckAt >= 0 && stuck.End != c.stuckAt {
			t.Errorf("%s: got %v, stuck at %+v", name, got, stuck)
		}
	}
}

func TestSpuriousFailExcusesOnlyRefusalsThatOverlap(t *testing.T) {
	events := []event{at(0, 1, 6, in, 1, true), at(1, 3, 4, out, 0, false), at(1, 7, 8, out, 0, false)}
	for spurious, want := range map[bool]int{false: 3, true: 2} {
		r := &round{queueMachine: &queueMachine{p: &Promises{SpuriousFail: spurious}}}
		if kept := r.informative(events); len(kept) != want || kept[want-1] != events[2] {
			t.Errorf("with SpuriousFail %v, it keeps %+v", spurious, kept)
		}
	}
}
