package search_test

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

// A toy is the least target there is: it keeps a list of live names. Its hooks make it go wrong.
type toy struct {
	opened  func() error
	step    func(m *toyMachine, s script.Step) *machine.Violation // before each step that is not skipped
	aborted func()
	aim     func()
	race    func(m *toyMachine) *machine.Violation // if set, it has that step too

	open, mostOpen atomic.Int64
}

type toyMachine struct {
	*toy
	env  *machine.Env
	live []script.Name
}

var (
	toyCounters = []machine.Counter{{Name: "granted"}}
	toyVerbs    = []machine.Verb{
		{Op: blockdef.Alloc, Flow: machine.Fills, Weight: 100, Max: [script.MaxArgs]uint64{1000}},
		{Op: blockdef.Free, Flow: machine.Drains, Weight: 100},
	}
)

func (*toy) Spec() (machine.Spec, error) { return machine.Spec{Counters: toyCounters}, nil }

func (t *toy) Open(env *machine.Env, _ script.Params) (machine.Machine, error) {
	if t.opened != nil {
		if err := t.opened(); err != nil {
			return nil, err
		}
	}
	for n := t.open.Add(1); t.mostOpen.Load() < n; {
		t.mostOpen.CompareAndSwap(t.mostOpen.Load(), n)
	}
	return &toyMachine{toy: t, env: env, live: make([]script.Name, 0, 8)}, nil
}

func (m *toyMachine) Verbs() []machine.Verb {
	if m.race != nil {
		return append(slices.Clip(toyVerbs), machine.Verb{Op: commondef.Race, Weight: 40, Slow: true, Racy: true})
	}
	return toyVerbs
}

func (*toyMachine) Audit() *machine.Violation { return nil }
func (m *toyMachine) TeardownSteps() int      { return len(m.live) }

func (m *toyMachine) Pick(_ script.Op, c machine.Choice) script.Name {
	if len(m.live) == 0 {
		return 0
	}
	return m.live[c.N%uint64(len(m.live))]
}

func (m *toyMachine) Aim(_ *script.Step, _ int, c machine.Choice) uint64 {
	if m.aim != nil {
		m.aim()
	}
	return c.Within(1000)
}

func (m *toyMachine) Apply(next *script.Step) (machine.Outcome, *machine.Violation) {
	s := *next
	if s.Op == commondef.Race && m.race != nil {
		return machine.Done, m.race(m)
	}
	at := slices.Index(m.live, s.Name)
	if (s.Op != blockdef.Alloc || at >= 0 || len(m.live) == cap(m.live)) && (s.Op != blockdef.Free || at < 0) {
		return machine.Skipped, nil
	}
	if m.step != nil {
		if v := m.step(m, s); v != nil {
			return machine.Done, v
		}
	}
	if s.Op == blockdef.Free {
		m.live = slices.Delete(m.live, at, at+1)
	} else {
		m.live = append(m.live, s.Name)
		m.env.Count(0, 1)
	}
	return machine.Done, nil
}

func (m *toyMachine) NextTeardownStep() (script.Step, bool) {
	if len(m.live) == 0 {
		m.open.Add(-1)
		return script.Step{}, false
	}
	return script.Step{Op: blockdef.Free, Name: m.live[0]}, true
}

func (m *toyMachine) Abort() {
	if m.open.Add(-1); m.aborted != nil {
		m.aborted()
	}
}

// toyThat returns a toy that calls wrong when it is asked for 100 or more with two blocks live.
func toyThat(wrong func() *machine.Violation) *toy {
	return &toy{step: func(m *toyMachine, s script.Step) *machine.Violation {
		if s.Op == blockdef.Alloc && len(m.live) >= 2 && s.Args[0] >= 100 {
			return wrong()
		}
		return nil
	}}
}

// toyLeast is the least script that makes a toyThat go wrong.
const toyLeast = "a = alloc 0; b = alloc 0; c = alloc 100"

func toyOverlap() *machine.Violation { return blockdef.RuleOverlap.Broke("the toy is broken") }

func toyScript(t *testing.T, steps string) script.Script {
	t.Helper()
	s, err := script.Parse("test", strings.NewReader("allocheck 1\n"+strings.ReplaceAll(steps, ";", "\n")))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func toySearch(ctx context.Context, t *testing.T, target *toy, c search.Config) search.Report {
	t.Helper()
	if c.Seed = 1; c.MaxOps == 0 && c.Budget == 0 {
		c.MaxOps = 20_000
	}
	if c.ShrinkBudget == 0 {
		c.ShrinkBudget = racebuild.Patience
	}
	r, err := search.Search(ctx, target, c)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// toyFailure wants a search to end in a failure of the rule, with a script as long as toyLeast.
func toyFailure(t *testing.T, target *toy, c search.Config, rule machine.Rule) *search.Failure {
	t.Helper()
	f := toySearch(t.Context(), t, target, c).Failure
	if f == nil || f.Rule != rule || len(f.Script.Steps) != 3 {
		t.Fatalf("want %s in 3 steps, got %+v", rule, f)
	}
	return f
}
