package engine_test

import (
	"errors"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/internal/engine"
	"github.com/allocheck/allocheck/internal/script"
)

func toyRunner(t *testing.T, target *toy, c engine.Config) *engine.Runner {
	t.Helper()
	r, err := engine.NewRunner(target, c)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestRunnerKeepsTheStepsThatWereMade(t *testing.T) {
	job := engine.Job{Script: toyScript(t, "a = alloc 1; reset; b = alloc 2; free a; free a"), Explain: true}
	r, err := toyRunner(t, new(toy), engine.Config{}).Execute(t.Context(), job)
	if want := toyScript(t, "a = alloc 1; b = alloc 2; free a; free b"); err != nil || !r.Script.Equal(want) {
		t.Fatalf("got %v, %v", r.Script, err)
	}
	if r.Given != 3 || r.Tally.Ops != 4 || r.Tally.Skipped != 2 || r.Tally.Runs != 1 || r.Tally.Marks[0] != 2 {
		t.Errorf("given %d, tally %+v", r.Given, r.Tally)
	}
}

func TestARunThatNeedsMoreThanMaxStepsIsGivenUp(t *testing.T) {
	fails, passes := toyScript(t, toyLeast), toyScript(t, "a = alloc 1; b = alloc 1")
	for _, c := range []struct {
		job    engine.Job
		ops    int64
		broken bool
	}{
		{engine.Job{Script: fails, MaxSteps: 3}, 3, true},
		{engine.Job{Script: fails, MaxSteps: 2}, 2, false},
		{engine.Job{Script: passes, MaxSteps: 3}, 3, false}, // as it winds down
		{engine.Job{Batch: &engine.Batch{Seed: 1, MaxRuns: 50}, MaxSteps: 1}, 50, false},
	} {
		target := toyThat(toyOverlap)
		r, err := toyRunner(t, target, engine.Config{}).Execute(t.Context(), c.job)
		if err != nil || r.Tally.Ops > c.ops || r.Tally.Ops < c.ops*3/4 || (r.Violation != nil) != c.broken || target.open.Load() != 0 {
			t.Errorf("%+v: %d steps, %d instances left open, %v, %v", c, r.Tally.Ops, target.open.Load(), r.Violation, err)
		}
	}
}

func TestRunnerSurvivesACall(t *testing.T) {
	for _, c := range []struct {
		name, message string
		wrong         func() *engine.Violation
	}{
		{"panic", "boom", func() *engine.Violation { panic("boom") }},
		{"error", "boom", func() *engine.Violation { panic(errors.New("boom")) }},
		{"Goexit", "ended its goroutine", func() *engine.Violation { runtime.Goexit(); return nil }},
	} {
		t.Run(c.name, func(t *testing.T) {
			target := toyThat(c.wrong)
			f := toyFailure(t, target, engine.Config{}, engine.RulePanic)
			if !f.Script.Equal(toyScript(t, toyLeast)) || !strings.Contains(f.Message, c.message) || f.Replayed != f.Replays || f.Lingers {
				t.Errorf("%+v", f)
			}
			if !strings.Contains(f.Stack, "runner_test.go") || strings.Contains(f.Stack, "(*lane)") {
				t.Errorf("the stack should run from the target to the runner:\n%s", f.Stack)
			}
			if target.open.Load() != 0 || target.mostOpen.Load() != 1 {
				t.Errorf("%d instances were left open, and %d were open at once", target.open.Load(), target.mostOpen.Load())
			}
		})
	}
}

func TestAPanicMayCarryAViolation(t *testing.T) {
	toyFailure(t, toyThat(func() *engine.Violation { panic(toyOverlap()) }), engine.Config{}, engine.RuleOverlap)
}

func TestAPanicInAbortDoesNotHideTheFinding(t *testing.T) {
	target := toyThat(toyOverlap)
	target.aborted = func() { panic("worse") }
	toyFailure(t, target, engine.Config{}, engine.RuleOverlap)
}

func TestAPanicInOpenIsAFailureOfNoSteps(t *testing.T) {
	f := toySearch(t.Context(), t, &toy{opened: func() error { panic("boom") }}, engine.Config{}).Failure
	if f == nil || f.Rule != engine.RulePanic || len(f.Script.Steps) != 0 {
		t.Fatalf("%+v", f)
	}
}

func TestAPanicOfTheHarnessIsNoFinding(t *testing.T) {
	r, err := engine.Search(t.Context(), &toy{aim: func() { panic("our own") }}, engine.Config{MaxOps: 100})
	if r.Failure != nil || err == nil || !strings.Contains(err.Error(), "allocheck itself panicked") {
		t.Fatal(r.Failure, err)
	}
}

func TestPlayCanForgetItsSteps(t *testing.T) {
	source := toySource(toyScript(t, "a = alloc 1; free a; "+strings.NewReplacer("a =", "d =").Replace(toyLeast)).Steps)
	r, err := toyRunner(t, toyThat(toyOverlap), engine.Config{}).Play(t.Context(), script.Params{}, &source, engine.PlayMode{Forget: true})
	if err != nil || r.Violation == nil || len(r.Script.Steps) != 1 || r.Script.Steps[0].Args[0] != 100 || r.Given != 5 {
		t.Fatalf("%+v, %v", r, err)
	}
}

type toySource []script.Step

func (s *toySource) Next(_ *engine.Cursor, step *script.Step) (ok bool) {
	if ok = len(*s) > 0; ok {
		*step, *s = (*s)[0], (*s)[1:]
	}
	return ok
}

type toyJournal struct{ steps []script.Step }

func (j *toyJournal) Open(script.Params, *engine.Tally) { j.steps = j.steps[:0] }
func (j *toyJournal) Step(i int, s script.Step, _ bool) { j.steps = append(j.steps[:i], s) }

func TestTheJournalHasEachStepBeforeItIsMade(t *testing.T) {
	journal := new(toyJournal)
	var made []script.Step
	target := &toy{opened: func() error { made = made[:0]; return nil }}
	target.step = func(_ *toyMachine, s script.Step) *engine.Violation {
		if made = append(made, s); !slices.Equal(journal.steps, made) {
			return engine.RuleModel.Broke("the journal has %v", journal.steps)
		}
		return nil
	}
	runner := toyRunner(t, target, engine.Config{})
	runner.Journal = journal
	r, err := runner.Execute(t.Context(), engine.Job{Batch: &engine.Batch{Seed: 1, MaxOps: 2000}})
	if err != nil || r.Violation != nil || r.Tally.Skipped == 0 {
		t.Fatalf("%v, %v, after %d skipped steps", r.Violation, err, r.Tally.Skipped)
	}
}

func TestAStepAllocatesNothing(t *testing.T) {
	runner := toyRunner(t, new(toy), engine.Config{})
	const runs = 100
	var steps int64
	allocations := testing.AllocsPerRun(3, func() {
		r, _ := runner.Execute(t.Context(), engine.Job{Batch: &engine.Batch{Seed: 1, MaxRuns: runs}})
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
	engine.Machine
	verbs []engine.Verb
}

func wipedVerbs() []engine.Verb {
	return []engine.Verb{{Op: script.Alloc, Weight: 1, Chancy: true, Small: [script.MaxArgs][]uint64{{1, 2}}}}
}

func (t *wipingToy) Open(env *engine.Env, p script.Params) (engine.Machine, error) {
	m, err := t.toy.Open(env, p)
	return &wipingMachine{m, wipedVerbs()}, err
}

func (m *wipingMachine) Verbs() []engine.Verb { return m.verbs }

func (m *wipingMachine) Wind() (script.Step, bool) {
	s, ok := m.Machine.Wind()
	if !ok {
		clear(m.verbs[0].Small[0])
		clear(m.verbs)
	}
	return s, ok
}

func TestAResultOutlivesTheMachinesVerbs(t *testing.T) {
	runner, err := engine.NewRunner(new(wipingToy), engine.Config{})
	if err != nil {
		t.Fatal(err)
	}
	r, err := runner.Execute(t.Context(), engine.Job{Script: toyScript(t, "a = alloc 1"), Explain: true})
	if err != nil || !r.Chancy || !reflect.DeepEqual(r.Verbs, wipedVerbs()) {
		t.Errorf("chancy: %v, verbs %+v, %v", r.Chancy, r.Verbs, err)
	}
}
