package search_test

import (
	"errors"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

func toyRunner(t *testing.T, target *toy, c search.Config) *run.Runner {
	t.Helper()
	r, err := run.NewRunner(target, c.Run())
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func toyExecutor(t *testing.T, target machine.Target, c run.Config) *search.InProcess {
	t.Helper()
	x, err := search.NewInProcess(target, c)
	if err != nil {
		t.Fatal(err)
	}
	return x
}

func TestRunnerKeepsTheStepsThatWereMade(t *testing.T) {
	job := search.Job{Script: toyScript(t, "a = alloc 1; reset; b = alloc 2; free a; free a"), Explain: true}
	r, err := toyExecutor(t, new(toy), run.Config{}).Execute(t.Context(), job)
	if want := toyScript(t, "a = alloc 1; b = alloc 2; free a; free b"); err != nil || !r.Script.Equal(want) {
		t.Fatalf("got %v, %v", r.Script, err)
	}
	if r.Given != 3 || r.Tally.Ops != 4 || r.Tally.Skipped != 2 || r.Tally.Runs != 1 || r.Tally.Counters[0] != 2 {
		t.Errorf("given %d, tally %+v", r.Given, r.Tally)
	}
}

func TestARunThatNeedsMoreThanMaxStepsIsGivenUp(t *testing.T) {
	fails, passes := toyScript(t, toyLeast), toyScript(t, "a = alloc 1; b = alloc 1")
	for _, c := range []struct {
		job    search.Job
		ops    int64
		broken bool
	}{
		{search.Job{Script: fails, Limits: search.Limits{MaxSteps: 3}}, 3, true},
		{search.Job{Script: fails, Limits: search.Limits{MaxSteps: 2}}, 2, false},
		{search.Job{Script: passes, Limits: search.Limits{MaxSteps: 3}}, 3, false}, // in its teardown
		{search.Job{Batch: &search.Batch{Seed: 1, MaxRuns: 50}, Limits: search.Limits{MaxSteps: 1}}, 50, false},
	} {
		target := toyThat(toyOverlap)
		r, err := toyExecutor(t, target, run.Config{}).Execute(t.Context(), c.job)
		if err != nil || r.Tally.Ops > c.ops || r.Tally.Ops < c.ops*3/4 || (r.Violation != nil) != c.broken || target.open.Load() != 0 {
			t.Errorf("%+v: %d steps, %d instances left open, %v, %v", c, r.Tally.Ops, target.open.Load(), r.Violation, err)
		}
	}
}

func TestRunnerSurvivesACall(t *testing.T) {
	for _, c := range []struct {
		name, message string
		wrong         func() *machine.Violation
	}{
		{"panic", "boom", func() *machine.Violation { panic("boom") }},
		{"error", "boom", func() *machine.Violation { panic(errors.New("boom")) }},
		{"Goexit", "ended its goroutine", func() *machine.Violation { runtime.Goexit(); return nil }},
	} {
		t.Run(c.name, func(t *testing.T) {
			target := toyThat(c.wrong)
			f := toyFailure(t, target, search.Config{}, machine.RulePanic)
			if !f.Script.Equal(toyScript(t, toyLeast)) || !strings.Contains(f.Message, c.message) || f.Replayed != f.Replays || f.SharedState {
				t.Errorf("%+v", f)
			}
			if !strings.Contains(f.Stack, "executor_test.go") || strings.Contains(f.Stack, "(*Caller)") {
				t.Errorf("the stack should run from the target to the runner:\n%s", f.Stack)
			}
			if target.open.Load() != 0 || target.mostOpen.Load() != 1 {
				t.Errorf("%d instances were left open, and %d were open at once", target.open.Load(), target.mostOpen.Load())
			}
		})
	}
}

func TestAPanicMayCarryAViolation(t *testing.T) {
	toyFailure(t, toyThat(func() *machine.Violation { panic(toyOverlap()) }), search.Config{}, blockdef.RuleOverlap)
}

func TestAPanicInAbortDoesNotHideTheFinding(t *testing.T) {
	target := toyThat(toyOverlap)
	target.aborted = func() { panic("worse") }
	toyFailure(t, target, search.Config{}, blockdef.RuleOverlap)
}

func TestAPanicInOpenIsAFailureOfNoSteps(t *testing.T) {
	f := toySearch(t.Context(), t, &toy{opened: func() error { panic("boom") }}, search.Config{}).Failure
	if f == nil || f.Rule != machine.RulePanic || len(f.Script.Steps) != 0 {
		t.Fatalf("%+v", f)
	}
}

func TestAPanicOfTheHarnessIsNoFinding(t *testing.T) {
	r, err := search.Search(t.Context(), &toy{aim: func() { panic("our own") }}, search.Config{MaxOps: 100})
	if r.Failure != nil || err == nil || !strings.Contains(err.Error(), "allocheck itself panicked") {
		t.Fatal(r.Failure, err)
	}
}

func TestPlayCanForgetItsSteps(t *testing.T) {
	source := machine.StepSource(toyScript(t, "a = alloc 1; free a; "+strings.NewReplacer("a =", "d =").Replace(toyLeast)).Steps)
	r, err := toyRunner(t, toyThat(toyOverlap), search.Config{}).Play(t.Context(), script.Params{}, source, run.Options{LastStepOnly: true})
	if err != nil || r.Violation == nil || len(r.Script.Steps) != 1 || r.Script.Steps[0].Args[0] != 100 || r.Given != 5 {
		t.Fatalf("%+v, %v", r, err)
	}
}

type toyJournal struct{ steps []script.Step }

func (j *toyJournal) Open(script.Params, *run.Tally)    { j.steps = j.steps[:0] }
func (*toyJournal) Switch(script.Switch)                {}
func (j *toyJournal) Step(i int, s script.Step, _ bool) { j.steps = append(j.steps[:i], s) }

func TestTheJournalHasEachStepBeforeItIsMade(t *testing.T) {
	journal := new(toyJournal)
	var made []script.Step
	target := &toy{opened: func() error { made = made[:0]; return nil }}
	target.step = func(_ *toyMachine, s script.Step) *machine.Violation {
		if made = append(made, s); !slices.Equal(journal.steps, made) {
			return commondef.RuleModel.Broke("the journal has %v", journal.steps)
		}
		return nil
	}
	runner := toyExecutor(t, target, run.Config{Journal: journal})
	r, err := runner.Execute(t.Context(), search.Job{Batch: &search.Batch{Seed: 1, MaxOps: 2000}})
	if err != nil || r.Violation != nil || r.Tally.Skipped == 0 {
		t.Fatalf("%v, %v, after %d skipped steps", r.Violation, err, r.Tally.Skipped)
	}
}

func TestAStepAllocatesNothing(t *testing.T) {
	if racebuild.Enabled {
		t.Skip("the race detector has sync.Pool drop items at random")
	}
	runner := toyExecutor(t, new(toy), run.Config{})
	const runs = 100
	var steps int64
	allocations := testing.AllocsPerRun(3, func() {
		r, _ := runner.Execute(t.Context(), search.Job{Batch: &search.Batch{Seed: 1, MaxRuns: runs}})
		steps = r.Tally.Ops
	})
	// The toy makes two for each run, and the runner a few for the job.
	if allocations > 2*runs+20 || steps < 10*runs {
		t.Errorf("%v allocations for %d steps in %d runs", allocations, steps, runs)
	}
}

// A wipingToy overwrites its verbs as each instance ends, as the next user of a pooled machine may.
type wipingToy struct{ toy }

type wipingMachine struct {
	machine.Machine
	verbs []machine.Verb
}

func wipedVerbs() []machine.Verb {
	return []machine.Verb{{Op: blockdef.Alloc, Weight: 1, Flaky: true, Small: [script.MaxArgs][]uint64{{1, 2}}}}
}

func (t *wipingToy) Open(env *machine.Env, p script.Params) (machine.Machine, error) {
	m, err := t.toy.Open(env, p)
	return &wipingMachine{m, wipedVerbs()}, err
}

func (m *wipingMachine) Verbs() []machine.Verb { return m.verbs }

func (m *wipingMachine) NextTeardownStep() (script.Step, bool) {
	s, ok := m.Machine.NextTeardownStep()
	if !ok {
		clear(m.verbs[0].Small[0])
		clear(m.verbs)
	}
	return s, ok
}

func TestAResultOutlivesTheMachinesVerbs(t *testing.T) {
	runner := toyExecutor(t, new(wipingToy), run.Config{})
	r, err := runner.Execute(t.Context(), search.Job{Script: toyScript(t, "a = alloc 1"), Explain: true})
	if err != nil || !r.Flaky || !reflect.DeepEqual(r.Verbs, wipedVerbs()) {
		t.Errorf("flaky: %v, verbs %+v, %v", r.Flaky, r.Verbs, err)
	}
}
