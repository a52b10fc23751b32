package fuzz

import (
	"errors"
	"flag"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allocheck/allocheck/internal/bridge"
	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/props"
)

// Native is the whole body of a function for `go test -fuzz`. Without that flag, it runs the seeds:
// the scripts saved under testdata/allocheck/NAME, where NAME is the function's, and then for a few
// seconds at most, runs of the default engine and the scripts of package corpus that suit the target.
// A failure is shrunk, printed as a script, and saved there.
//
// Go stalls for up to a minute while it minimises each interesting input, and scripts are shrunk
// anyway, so here -fuzzminimizetime is 0 unless it is given.
//
// If the variable ALLOCHECK_EXPORT names a folder, the inputs are written there as scripts: the
// seeds, those in testdata/fuzz, and with -fuzz, those in Go's cache when fuzzing ends.
// ALLOCHECK_SEEDS=off starts from no seeds.
func Native(f *testing.F, target props.Target, opts ...props.Option) {
	f.Helper()
	n := &native{name: f.Name(), export: os.Getenv("ALLOCHECK_EXPORT")}
	var err error
	if n.checker, err = newChecker(target, opts, nil); err != nil {
		f.Fatal("allocheck:", err)
	}
	if n.bubbled, err = newChecker(target, opts, n.bubble); err != nil {
		f.Fatal("allocheck:", err)
	}
	if testFlag("fuzzworker") == "true" {
		n.export = "" // it would write every input that it tries; the coordinator has the seeds
	} else {
		n.seed(f)
		skipMinimising(f)
	}
	f.Fuzz(n.run)
}

type native struct {
	name    string
	export  string
	checker *bridge.Checker   // on the real clock, for where there is no *testing.T
	bubbled *bridge.Checker   // on the virtual clock of current
	current *testing.T        // inputs run one at a time
	saved   map[string]string // the path of each seed that is a saved script
	builtIn map[string]bool   // the other seeds
	seeded  time.Duration     // what those have taken
	leftOut int               // how many of them there was no time for
	failed  bool
}

func (n *native) bubble(f func()) { synctest.Test(n.current, func(*testing.T) { f() }) }

func (n *native) seed(f *testing.F) {
	f.Helper()
	seeds, paths, err := seedsFor(f.Context(), n.checker, n.name)
	if errors.Is(err, run.ErrSkipped) {
		f.Skip("allocheck:", err)
	} else if err != nil {
		f.Fatal("allocheck:", err)
	}
	n.saved, n.builtIn = map[string]string{}, map[string]bool{}
	for i, seed := range seeds {
		if i < len(paths) {
			n.saved[string(seed)] = paths[i]
		} else {
			n.builtIn[string(seed)] = true
		}
		f.Add(seed)
	}
	f.Cleanup(func() {
		if err := n.bubbled.CheckGranted(); err != nil {
			f.Error("allocheck:", err)
		}
		if ignored := n.bubbled.Ignored(); ignored != "" {
			f.Log("allocheck:", ignored)
		}
		if n.leftOut > 0 {
			f.Logf("allocheck: the target is too slow for all the built-in seeds, so %d were left out; -fuzz runs them all", n.leftOut)
		}
		if n.export == "" || testFlag("fuzz") == "" {
			return
		}
		if err := n.exportStored(seeds, f.Failed()); err != nil {
			f.Error("allocheck: ALLOCHECK_EXPORT:", err)
		}
	})
}

func (n *native) run(t *testing.T, data []byte) {
	// Go would go on to minimise the bytes, at the price of a shrink and a saved script for each try.
	if n.failed {
		t.Skip("allocheck: an earlier input has failed")
	}
	n.current = t
	pace := paceOfProcess()
	switch {
	case n.saved[string(data)] != "":
		pace = whole
	case n.builtIn[string(data)] && testFlag("fuzz") == "":
		if pace = seeding; n.seeded > seedingTime && n.export == "" {
			n.leftOut++
			t.SkipNow()
		}
		defer func(start time.Time) { n.seeded += time.Since(start) }(time.Now())
	}
	r, err := pace.play(t.Context(), n.bubbled, data, run.Options{Explain: n.export != "", FindStale: n.saved[string(data)] != ""})
	n.failed = r.Violation != nil || err != nil
	if n.export != "" && err == nil {
		if err := n.write(r); err != nil {
			t.Error("allocheck: ALLOCHECK_EXPORT:", err)
		}
	}
	switch {
	case r.Violation != nil:
		t.Fatal("\n" + n.bubbled.ShrinkAndSave(t.Context(), r, n.name, "go test -fuzz").Account)
	case errors.Is(err, run.ErrSkipped):
		t.Skip("allocheck:", err)
	case err != nil:
		t.Fatal("allocheck:", err)
	case len(r.Stale) > 0:
		t.Log("allocheck: ", report.StaleScript(n.saved[string(data)], r.Stale))
	case r.Tally.Cut > 0:
		t.Logf("allocheck: the target is too slow for all of this input, which was cut short after %d steps", r.Given)
	}
}

// skipMinimising changes the default of -fuzzminimizetime, for as long as f runs.
func skipMinimising(f *testing.F) {
	const name = "test.fuzzminimizetime"
	given := false
	flag.Visit(func(set *flag.Flag) { given = given || set.Name == name })
	// Setting the value, and not the flag, leaves it unknown to Visit.
	if option := flag.Lookup(name); option != nil && !given {
		if before := option.Value.String(); option.Value.Set("0s") == nil {
			f.Cleanup(func() { _ = option.Value.Set(before) }) // it took that value before
		}
	}
}

// testFlag returns the value of one of `go test`'s flags, or "".
func testFlag(name string) string {
	if f := flag.Lookup("test." + name); f != nil {
		return f.Value.String()
	}
	return ""
}
