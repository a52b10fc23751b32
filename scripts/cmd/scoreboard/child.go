package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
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
	resultPrefix = "scoreboard answer: "
	isolatedKind = "scoreboard"
	testName     = "gopter" // where gopterprop saves a script outside a test

	// A hang, or a waiter that is never woken, takes this long to detect, so it is short.
	stepTimeout = 250 * time.Millisecond
	// A step that allocates without end is detected only at this size, so it is small.
	memoryCap = 64 << 20
)

func init() {
	isolate.Register(isolatedKind, func(name string) (machine.Target, error) {
		e, err := catalog.Lookup(name)
		return e.Unwrap(), err
	})
}

// A childTry is a try, as the child process that makes it sees it.
type childTry struct {
	request
	start time.Duration

	mu     sync.Mutex
	result result
}

// serveTry makes one try, prints its result and ends the process.
func serveTry(text string) {
	try := &childTry{start: cpuTime()}
	exitOnError(json.Unmarshal([]byte(text), &try.request))
	all := defect.All()
	d := all[slices.IndexFunc(all, func(d defect.Defect) bool { return d.Name == try.Defect })]
	target := &findDetector{Target: handle.Target(d.Target).Unwrap(), found: try.found}
	go try.exitAtLimit()
	switch try.Engine {
	case engineDefault:
		try.search(target, d)
	case engineRapid:
		runRapid(rapidprop.Property(props.Target(handle.Wrap(target)), props.StepTimeout(stepTimeout)), 0)
		exitOnError(try.result.readSaved(report.TestDir(testName)))
	case engineGopter:
		parameters := gopter.DefaultTestParametersWithSeed(int64(try.Seed))
		parameters.MaxShrinkCount = 0 // it would come before the find is timed
		for property := gopterprop.Property(props.Target(handle.Wrap(target)), props.StepTimeout(stepTimeout)); property.Check(parameters).Passed(); {
			continue
		}
		exitOnError(try.result.readSaved(report.TestDir(testName)))
	case enginePlain:
		try.plain(plainTest(d))
	}
	try.mu.Lock()
	try.printResultAndExit()
}

func exitOnError(err error) {
	if err != nil {
		fmt.Println(err)
		os.Exit(2)
	}
}

// printResultAndExit needs the caller to hold try.mu.
func (try *childTry) printResultAndExit() {
	text, err := json.Marshal(try.result)
	exitOnError(err)
	fmt.Println(resultPrefix + string(text))
	os.Exit(0)
}

// found records the CPU time of the first find, and exits unless the try is to shrink it.
func (try *childTry) found() {
	try.mu.Lock()
	defer try.mu.Unlock()
	if !try.result.Found {
		try.result.Found, try.result.CPU = true, cpuTime()-try.start
	}
	if !try.Shrink {
		try.printResultAndExit()
	}
}

// exitAtLimit ends a try that has used its time and found nothing.
func (try *childTry) exitAtLimit() {
	for range time.Tick(10 * time.Millisecond) {
		try.mu.Lock()
		if !try.result.Found && cpuTime()-try.start > try.Limit {
			try.printResultAndExit()
		}
		try.mu.Unlock()
	}
}

func (try *childTry) search(target machine.Target, d defect.Defect) {
	ctx := context.Background()
	c := search.Config{Seed: try.Seed, Budget: 10 * try.Limit, StepTimeout: stepTimeout}
	if slices.Contains(d.Rules, props.RuleCrash) {
		c.StepTimeout = run.DefaultStepTimeout // or a slow step that ends in a crash would be taken for a hang
	}
	if d.Fatal {
		c.Spawn = isolate.Command{Kind: isolatedKind, Argument: "defect/" + try.Defect, Memory: memoryCap}.Spawner(ctx, target, c)
	}
	r, err := search.Search(ctx, target, c)
	exitOnError(err)
	if r.Failure != nil {
		try.result.Steps, try.result.Rule = len(r.Failure.Script.Steps), props.Rule(r.Failure.Rule)
	}
}

// plain counts the calls of the last case that fails, which is the one that rapid has shrunk.
func (try *childTry) plain(test func(t *rapid.T, calls *int)) {
	runRapid(func(t *rapid.T) {
		calls := 0
		defer func() {
			// rapid's own panic, of an unexported type, means that it has run out of draws.
			if cause := recover(); cause != nil {
				if fmt.Sprintf("%T", cause) != "rapid.invalidData" {
					try.found()
					try.result.Steps = calls
				}
				panic(cause)
			}
		}()
		test(t, &calls)
	}, search.DefaultShrinkBudget)
}

// runRapid runs a property until it fails.
func runRapid(property func(*rapid.T), shrinkTime time.Duration) {
	testing.Init() // rapid asks testing.Short
	flag.Parse()
	exitOnError(flag.Set("rapid.shrinktime", shrinkTime.String()))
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
