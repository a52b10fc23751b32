package targets_test

import (
	"flag"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/leanovate/gopter"
	"pgregory.net/rapid"

	"github.com/allocheck/allocheck/fuzz"
	"github.com/allocheck/allocheck/internal/base/racebuild"
	"github.com/allocheck/allocheck/internal/catalog"
	"github.com/allocheck/allocheck/props"
	"github.com/allocheck/allocheck/props/gopterprop"
	"github.com/allocheck/allocheck/props/rapidprop"
)

func native(f *testing.F, name string) {
	f.Helper()
	e, err := catalog.Lookup(name)
	if err != nil {
		f.Fatal(err)
	}
	if racebuild.Enabled && flag.Lookup("test.fuzz").Value.String() == "" {
		f.Skip("every seed on every target is too slow for the race detector; package corpus replays each on its own")
	}
	fuzz.Native(f, e.Target)
}

// FuzzNamed fuzzes the built-in target that ALLOCHECK_TARGET names.
//
//nightly:skip
func FuzzNamed(f *testing.F) {
	name := os.Getenv("ALLOCHECK_TARGET")
	if name == "" {
		f.Skip("ALLOCHECK_TARGET names no target")
	}
	native(f, name)
}

// forEach runs a subtest for each production target, or for the one that ALLOCHECK_TARGET names.
// share is its part of ALLOCHECK_BUDGET. Without one it is 0, and the test is seeded and short.
func forEach(t *testing.T, test func(t *testing.T, target props.Target, share time.Duration)) {
	entries := catalog.Production()
	if name := os.Getenv("ALLOCHECK_TARGET"); name != "" {
		e, err := catalog.Lookup(name)
		if err != nil {
			t.Fatal(err)
		}
		entries = []catalog.Entry{e}
	}
	var budget time.Duration
	if text := os.Getenv("ALLOCHECK_BUDGET"); text != "" {
		var err error
		if budget, err = time.ParseDuration(text); err != nil {
			t.Fatal("ALLOCHECK_BUDGET: ", err)
		}
	}
	for _, e := range entries {
		t.Run(e.Name, func(t *testing.T) { test(t, e.Target, budget/time.Duration(len(entries))) })
	}
}

func TestSeeded(t *testing.T) {
	forEach(t, func(t *testing.T, target props.Target, share time.Duration) {
		if share == 0 {
			props.Check(t, target, props.Seed(1), props.MaxOps(2000))
			return
		}
		t.Setenv("ALLOCHECK_BUDGET", share.String())
		props.Check(t, target)
	})
}

func TestRapid(t *testing.T) {
	forEach(t, func(t *testing.T, target props.Target, share time.Duration) {
		if share == 0 {
			seedRapid(t)
			rapid.Check(t, rapidprop.Property(target, props.MaxOps(100)))
			return
		}
		property, deadline := rapidprop.Property(target), time.Now().Add(share)
		for time.Now().Before(deadline) {
			failed := false // from then on rapid is shrinking, and every case must run
			rapid.Check(t, func(t *rapid.T) {
				if failed || time.Now().Before(deadline) {
					defer func() { failed = failed || t.Failed() }()
					property(t)
				}
			})
		}
	})
}

// seedRapid fixes rapid's seed, unless the caller has chosen one.
func seedRapid(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
}

func TestGopter(t *testing.T) {
	forEach(t, func(t *testing.T, target props.Target, share time.Duration) {
		seed, opts := int64(1), []props.Option{props.MaxOps(300)}
		if share > 0 {
			seed, opts = rand.Int64(), nil
		}
		parameters := gopter.DefaultTestParametersWithSeed(seed)
		parameters.MinSuccessfulTests = 10
		properties := gopter.NewProperties(parameters)
		properties.Property("keeps its promises", gopterprop.Property(target, opts...))
		for deadline := time.Now().Add(share); ; {
			properties.TestingRun(t, gopter.NewFormatedReporter(false, 1000, t.Output()))
			if t.Failed() || time.Now().After(deadline) {
				return
			}
		}
	})
}
