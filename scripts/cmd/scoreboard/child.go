package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/leanovate/gopter"
	"pgregory.net/rapid"

	"github.com/allocheck/allocheck/internal/catalog"
	"github.com/allocheck/allocheck/internal/defect"
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/isolate"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/search"
	"github.com/allocheck/allocheck/props"
	"github.com/allocheck/allocheck/props/gopterprop"
	"github.com/allocheck/allocheck/props/rapidprop"
)

const (
	tryVariable  = "ALLOCHECK_SCOREBOARD_TRY"
	answerMark   = "scoreboard answer: "
	isolatedKind = "scoreboard"
	testName     = "gopter" // where gopterprop saves a script outside a test

	// A hang, and a waiter that is never woken, are known only by waiting this long.
	stepTimeout = 250 * time.Millisecond
	// Nor is a step that eats memory known before it has eaten this much.
	memoryCap = 64 << 20
)

func init() {
	isolate.Register(isolatedKind, func(name string) (machine.Target, error) {
		e, err := catalog.Lookup(name)
		return e.Unwrap(), err
	})
}

// An attempt is a try, as the child process that makes it sees it.
type attempt struct {
	request
	start time.Duration

	mu     sync.Mutex
	result result
}

// serveTry makes one try, prints its result and ends the process.
func serveTry(text string) {
	a := &attempt{start: cpuTime()}
	check(json.Unmarshal([]byte(text), &a.request))
	all := defect.All()
	d := all[slices.IndexFunc(all, func(d defect.Defect) bool { return d.Name == a.Defect })]
	target := &spy{Target: handle.Target(d.Target).Unwrap(), found: a.found}
	go a.watch()
	switch a.Engine {
	case engineDefault:
		a.search(target, d)
	case engineRapid:
		runRapid(rapidprop.Property(props.Target(handle.Wrap(target)), props.StepTimeout(stepTimeout)), 0)
		check(a.result.readSaved(report.TestDir(testName)))
	case engineGopter:
		parameters := gopter.DefaultTestParametersWithSeed(int64(a.Seed))
		parameters.MaxShrinkCount = 0 // it would come before the find is timed
		for property := gopterprop.Property(props.Target(handle.Wrap(target)), props.StepTimeout(stepTimeout)); property.Check(parameters).Passed(); {
			continue
		}
		check(a.result.readSaved(report.TestDir(testName)))
	case enginePlain:
		a.plain(plainTest(d))
	}
	a.mu.Lock()
	a.answer()
}

func check(err error) {
	if err != nil {
		fmt.Println(err)
		os.Exit(2)
	}
}

// answer ends the process. The caller holds a.mu.
func (a *attempt) answer() {
	text, err := json.Marshal(a.result)
	check(err)
	fmt.Println(answerMark + string(text))
	os.Exit(0)
}

// found stops the clock.
func (a *attempt) found() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.result.Found {
		a.result.Found, a.result.CPU = true, cpuTime()-a.start
	}
	if !a.Shrink {
		a.answer()
	}
}

// watch ends a try that has used its time and found nothing.
func (a *attempt) watch() {
	for range time.Tick(10 * time.Millisecond) {
		a.mu.Lock()
		if !a.result.Found && cpuTime()-a.start > a.Limit {
			a.answer()
		}
		a.mu.Unlock()
	}
}

func (a *attempt) search(target machine.Target, d defect.Defect) {
	ctx := context.Background()
	c := search.Config{Seed: a.Seed, Budget: 10 * a.Limit, StepTimeout: stepTimeout}
	if slices.Contains(d.Rules, props.RuleCrash) {
		c.StepTimeout = run.DefaultStepTimeout // or the way to the crash would pass for a hang
	}
	if d.Fatal {
		c.Spawn = isolate.Command{Kind: isolatedKind, Argument: "defect/" + a.Defect, Memory: memoryCap}.Spawner(ctx, target, c)
	}
	r, err := search.Search(ctx, target, c)
	check(err)
	if r.Failure != nil {
		a.result.Steps, a.result.Rule = len(r.Failure.Script.Steps), props.Rule(r.Failure.Rule)
	}
}

// plain counts the calls of the last case that fails, which is the one that rapid has shrunk.
func (a *attempt) plain(test func(t *rapid.T, calls *int)) {
	runRapid(func(t *rapid.T) {
		calls := 0
		defer func() {
			// rapid's own panic, of an unexported type, means that it has run out of draws.
			if cause := recover(); cause != nil {
				if fmt.Sprintf("%T", cause) != "rapid.invalidData" {
					a.found()
					a.result.Steps = calls
				}
				panic(cause)
			}
		}()
		test(t, &calls)
	}, search.DefaultShrinkBudget)
}

// A spy notices the moment at which an engine turns from searching to shrinking, without slowing
// a single step.
type spy struct {
	machine.Target
	found func()
}

func (s *spy) Spec() (machine.Spec, error) {
	callers := make([]uintptr, 8)
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers)])
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); frame.Function == concludeName {
			s.found()
		}
	}
	return s.Target.Spec()
}

var concludeName = runtime.FuncForPC(reflect.ValueOf(search.Reduce).Pointer()).Name()

// runRapid runs a property until it fails.
func runRapid(property func(*rapid.T), shrinkTime time.Duration) {
	testing.Init() // rapid asks testing.Short
	flag.Parse()
	check(flag.Set("rapid.shrinktime", shrinkTime.String()))
	rapid.Check(silentTest{}, property)
}

// A silentTest is a rapid.TB that keeps nothing, since the result is taken from elsewhere. The
// signatures, with their any, are rapid's.
type silentTest struct{ rapid.TB }

func (silentTest) Helper()               {}
func (silentTest) Name() string          { return testName }
func (silentTest) Log(...any)            {}
func (silentTest) Logf(string, ...any)   {}
func (silentTest) Errorf(string, ...any) {}
func (silentTest) Failed() bool          { return false }
