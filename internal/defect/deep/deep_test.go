package deep_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/internal/defect"
	"github.com/allocheck/allocheck/internal/defect/deep"
	"github.com/allocheck/allocheck/props"
)

func replay(t *testing.T, target props.Target, steps string) *props.Failure {
	t.Helper()
	r, err := props.Replay(t.Context(), target, "allocheck 1\n"+steps, props.ShrinkBudget(0), props.StepTimeout(racebuild.Patience))
	if err != nil {
		t.Fatal(err)
	}
	return r.Failure
}

func TestAScriptShowsTheDefectAndPassesOnItsBase(t *testing.T) {
	all, bases := defect.All(), defect.Bases()
	for name, steps := range deep.Scripts() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := all[slices.IndexFunc(all, func(d defect.Defect) bool { return d.Name == name })]
			base := bases[slices.IndexFunc(bases, func(b defect.Base) bool { return b.Name == d.Base })]
			if f := replay(t, base.Target, steps); f != nil {
				t.Errorf("the base breaks the rule %s", f.Rule)
			}
			if f := replay(t, d.Target, steps); f == nil {
				t.Error("the defect passes")
			} else if !slices.Contains(d.Rules, f.Rule) {
				t.Errorf("want one of the rules %v, got %s", d.Rules, f.Rule)
			}
			if lines := strings.Count(steps, "\n"); lines < d.Shortest {
				t.Errorf("the script has %d steps, and Shortest is %d", lines, d.Shortest)
			}
		})
	}
}

func TestTheQueueGoesWrongWhenItRenumbers(t *testing.T) {
	soundRounds := func(open func(int) (props.Queue, error)) (rounds int) {
		q, err := open(3)
		if err != nil {
			t.Fatal(err)
		}
		for ; rounds < 2*deep.RenumberEvery; rounds++ {
			pushed, _ := q.TryPush(uint64(rounds + 1))
			if v, _, _ := q.TryPop(); !pushed || v != uint64(rounds+1) || q.Len() != 0 {
				break
			}
		}
		return rounds
	}
	if base, wrong := soundRounds(deep.CountingQueue), soundRounds(deep.HeadLoweredFirst); base != 2*deep.RenumberEvery || wrong != deep.RenumberEvery-1 {
		t.Errorf("the base lasts %d rounds and the defect %d, and they renumber at %d", base, wrong, deep.RenumberEvery)
	}
}

func TestTheSweepLetsACellBeCutTwice(t *testing.T) {
	cutsTwice := func(open func(int) (props.Heap, error)) bool {
		h, err := open(0)
		if err != nil {
			t.Fatal(err)
		}
		kept, _ := h.Alloc(8)
		for range deep.SweepEvery {
			b, _ := h.Alloc(8)
			if err := errors.Join(h.Validate(), h.Free(b)); err != nil {
				t.Fatal(err)
			}
		}
		next, _ := h.Alloc(100)
		return &next[0] == &kept[0]
	}
	if base, wrong := cutsTwice(deep.TieredHeap), cutsTwice(deep.SweepOnlyRewinds); base || !wrong {
		t.Errorf("a cell is cut twice by the base: %v, and by the defect: %v", base, wrong)
	}
}

func TestTheRingOfBytesGoesWrongAt4GiB(t *testing.T) {
	if racebuild.Enabled {
		t.Skip("it copies 16 GiB, which is slow under the race detector")
	}
	const size = 1 << 16
	const wrapsIn = 1 << 32 / size
	soundRounds := func(open func(int) (props.Buffer, error)) (rounds int) {
		b, err := open(size)
		if err != nil {
			t.Fatal(err)
		}
		for p := make([]byte, size); rounds <= wrapsIn; rounds++ {
			written, _ := b.Write(p)
			if read, _ := b.Read(p); written != size || read != size {
				break
			}
		}
		return rounds
	}
	if base, wrong := soundRounds(deep.ByteRing), soundRounds(deep.PositionsOf32Bits); base != wrapsIn+1 || wrong != wrapsIn-1 {
		t.Errorf("the base lasts %d rounds and the defect %d, and 4 GiB take %d", base, wrong, wrapsIn)
	}
}
