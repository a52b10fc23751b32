package shrink

import (
	"slices"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	_ "github.com/allocheck/allocheck/internal/kinds/commands/commanddef" // generic steps
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/kinds/queues/queuedef"
	"github.com/allocheck/allocheck/internal/script"
)

func parse(t *testing.T, lines string) Case {
	t.Helper()
	s, err := script.Parse("test", strings.NewReader("allocheck 1\n"+strings.ReplaceAll(lines, ";", "\n")))
	if err != nil {
		t.Fatal(err)
	}
	return Case{Script: s, Given: len(s.Steps)}
}

func shrinkerFor(fails func(script.Script) bool) *Shrinker {
	return &Shrinker{
		Fails:  func(s script.Script) (Case, bool) { return Case{Script: s, Given: len(s.Steps)}, fails(s) },
		Stop:   func() bool { return false },
		Bounds: script.Bounds{script.Capacity: {Min: 256, Max: 1 << 20, Step: 1}},
	}
}

func asked(s script.Script) (sum uint64) {
	for _, step := range s.Steps {
		sum += step.Args[0]
	}
	return sum
}

func asks(least uint64) func(script.Script) bool {
	return func(s script.Script) bool { return asked(s) >= least }
}

func makes(steps int) func(script.Script) bool {
	return func(s script.Script) bool { return s.Length() >= steps }
}

func count(s script.Script, op script.Op) (n int) {
	for _, step := range s.Steps {
		if step.Op == op {
			n++
		}
	}
	return n
}

func TestEachPass(t *testing.T) {
	const least = "capacity 256;"
	tested := map[string]bool{}
	for _, c := range []struct {
		pass       Pass
		from, want string
		fails      func(script.Script) bool
	}{
		{KeepLast, least + "a = alloc 1; b = alloc 8; c = alloc 1; free b", least + "b = alloc 8; free b", asks(8)},
		{FoldStretches, least + strings.Repeat("a = alloc 1; free a;", 40) + "reset", least + "a = alloc 1; free a; loop 2 39; reset", makes(81)},
		{FoldCommonSteps, least + strings.Repeat("a = alloc 1; b = alloc 1; c = alloc 2; free b;", 15) + "reset", least + "a = alloc 1; loop 1 61; reset", makes(50)},
		{DropAroundLoops, least + "a = alloc 5; reset; b = alloc 1; loop 1 99; reset; validate", least + "b = alloc 1; loop 1 99", makes(100)},
		{UnrollLoops, least + "a = alloc 1; free a; loop 2 1", least + "a = alloc 1; free a; b = alloc 1; free b", makes(4)},
		{DropStretches, least + "a = alloc 1; validate; free a; loop 3 50", least + "a = alloc 1; loop 1 50", func(s script.Script) bool {
			return makes(51)(s) && s.Steps[0].Op == blockdef.Alloc
		}},
		{DropPeriodic, least + strings.Repeat("a = alloc 1; b = alloc 0;", 150) + "reset", least + strings.Repeat("a = alloc 1;", 150) + "reset", asks(150)},
		{DropStretches, least + "reset; reset; a = alloc 9; b = alloc 1; reset", least + "a = alloc 9", asks(9)},
		{DropOps, least + "validate; a = alloc 9; validate; free a", least + "a = alloc 9; free a", asks(9)},
		{DropNames, least + "a = alloc 1; b = alloc 9; free a; free b", least + "b = alloc 9; free b", asks(9)},
		{LowerTogether, "capacity 5000; a = alloc 900; b = alloc 900", least + "a = alloc 300; b = alloc 300", func(s script.Script) bool {
			return s.Steps[0].Args == s.Steps[1].Args && asked(s) >= 600
		}},
		{LowerEach, least + "a = alloc 900", least + "a = alloc 513", asks(513)},
		{LowerColumns, "capacity 900; command put 5 900; command put 3 1; command get 5", least + "command put 0 256; command put 1 0; command get 0", func(s script.Script) bool {
			put, other, get := s.Steps[0].Args, s.Steps[1].Args, s.Steps[2].Args
			return put[0] == get[0] && put[0] != other[0] && put[1] == s.Params[script.Capacity]
		}},
		{LowerOffsets, least + "a = alloc-at 1 900; b = alloc-at 3 899", least + "a = alloc-at 1 1; b = alloc-at 3 0", func(s script.Script) bool {
			return s.Steps[0].Args[1] == s.Steps[1].Args[1]+1
		}},
		{NarrowRanges, least + "a = alloc-at 43 214", least + "a = alloc-at 1 256", func(s script.Script) bool {
			return asked(s) > 0 && asked(s)+s.Steps[0].Args[1] == 257
		}},
		{SimplifyOps, least + "a = aligned 8 64", least + "a = alloc 8", asks(8)},
		{SimplifyOps, least + "a = pop; cancel-and a; try-push", least + "a = pop; try-push; cancel a", func(s script.Script) bool {
			return s.Steps[1].Op != queuedef.Cancel
		}},
		{MergePairs, least + "a = alloc 8; b = alloc 8", least + "a = alloc 16", asks(16)},
		{LeaveGroups, least + "1: try-push; 1: try-pop; 3: try-pop", least + "try-push; 1: try-pop; 2: try-pop", func(s script.Script) bool {
			first, second := s.Steps[1], s.Steps[2]
			return s.Steps[0].Op == queuedef.TryPush && first.Goroutine != 0 && second.Goroutine > first.Goroutine
		}},
		{LeaveGroups, least + "1: try-push; 2: try-pop", least + "try-push; try-pop", func(s script.Script) bool { return len(s.Steps) == 2 }},
		{DropWithCapacity, "capacity 320; a = alloc 64; b = alloc 256", least + "b = alloc 256", func(s script.Script) bool {
			return asked(s) == s.Params[script.Capacity]
		}},
		{DropUnused, least + "a = alloc 8; b = alloc 900; free a; c = alloc 1", least + "a = alloc 8; free a; c = alloc 1", asks(9)},
		{FillAtOnce, least + "a = alloc 8; b = alloc 2; free a; c = alloc 246", least + "b = alloc 10; c = alloc 246", asks(256)},
		{MergeMany, least + "a = alloc 1; b = alloc 1; c = alloc 1", least + "a = alloc 3", asks(3)},
		{ScaleCapacity, "capacity 1024; a = alloc 768", least + "a = alloc 192", func(s script.Script) bool {
			return 4*asked(s) == 3*s.Params[script.Capacity]
		}},
		{ShiftCapacity, "capacity 900; a = alloc 890; b = alloc 20", least + "a = alloc 246; b = alloc 20", func(s script.Script) bool {
			return asked(s) == s.Params[script.Capacity]+10 && s.Steps[1].Args[0] == 20
		}},
		{ShiftCapacity, "capacity 900; a = alloc-at 1 3; b = alloc-at 2 899", least + "a = alloc-at 1 3; b = alloc-at 2 255", func(s script.Script) bool {
			return asked(s) == 3 && s.Steps[0].Args[1] == 3 && s.Steps[1].Args[1] == s.Params[script.Capacity]-1
		}},
		{ShiftSizes, least + "a = alloc 100; b = alloc 156", least + "a = alloc 1; b = alloc 255", asks(256)},
		{ShiftSizes, least + "a = alloc 100; b = alloc 156; c = alloc 101", least + "a = alloc 1; b = alloc 255; c = alloc 2", func(s script.Script) bool {
			a, b, c := s.Steps[0].Args[0], s.Steps[1].Args[0], s.Steps[2].Args[0]
			return a+b == 256 && c == a+1
		}},
		{DropWithSizes, least + "a = alloc 100; b = alloc 20; free b; c = alloc 30", least + "b = alloc 120; free b; c = alloc 130", func(s script.Script) bool {
			n := len(s.Steps)
			return count(s, blockdef.Free) == 1 && n >= 3 && s.Steps[n-1].Args[0] == s.Steps[n-3].Args[0]+10 && asked(s) >= 150
		}},
		{DropWithHoles, least + "a = alloc 8; b = alloc 1; free a; c = alloc 4", least + "c = alloc 4; b = alloc 1", asks(5)},
		{DropWithRounds, least + "a = alloc 1; b = alloc 1; free a; free b; repeat 4 100", least + "a = alloc 1; free a; repeat 4 200", func(s script.Script) bool {
			return uint64(count(s, blockdef.Free))*s.Steps[len(s.Steps)-1].Args[1] >= 200
		}},
	} {
		tested[c.pass.Name] = true
		got := shrinkerFor(c.fails).Apply(parse(t, c.from), c.pass).Script.Renumbered()
		if want := parse(t, c.want).Script; !got.Equal(want) {
			t.Errorf("%s gives\n%vand should give\n%v", c.pass.Name, got, want)
		}
	}
	for _, pass := range slices.Concat(stages...) {
		if !tested[pass.Name] {
			t.Errorf("the pass %q has no example", pass.Name)
		}
	}
}

func TestMinimiseCombinesThePassesAndTriesNothingTwice(t *testing.T) {
	tries := map[string]int{}
	s := shrinkerFor(func(s script.Script) bool {
		tries[s.Renumbered().String()]++
		return count(s, blockdef.Realloc) == 0 && asked(s) >= 100
	})
	got := s.Minimise(parse(t, "capacity 4096; reset; a = aligned 70 8; b = alloc 60; validate"))
	if want := parse(t, "capacity 256; a = alloc 100"); !got.Script.Renumbered().Equal(want.Script) {
		t.Errorf("got\n%v", got.Script)
	}
	for text, n := range tries {
		if n > 1 {
			t.Errorf("tried %d times:\n%s", n, text)
		}
	}
}

func TestFullEffortKeepsARaceLong(t *testing.T) {
	s := shrinkerFor(func(s script.Script) bool { return count(s, commondef.Race) == 1 && asked(s) >= 2 })
	s.FullEffort = true
	got := s.Minimise(parse(t, "capacity 256; reset; race 4 512 7"))
	if want := parse(t, "capacity 256; race 2 512 0"); !got.Script.Equal(want.Script) {
		t.Errorf("got\n%v", got.Script)
	}
}

func TestNothingIsTriedAfterStop(t *testing.T) {
	tries := 0
	s := shrinkerFor(func(script.Script) bool { tries++; return false })
	s.Stop = func() bool { return tries == 3 }
	from := parse(t, "capacity 4096; a = alloc 70; b = alloc 60; free a")
	if got := s.Minimise(from); tries != 3 || !got.Script.Equal(from.Script) {
		t.Errorf("after %d tries:\n%v", tries, got.Script)
	}
}
