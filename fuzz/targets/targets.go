// Package targets holds the fuzz entries of the built-in targets.
//
// Each production target has a function for go-fuzz and libFuzzer here, such as FuzzTreap, and one
// of the same name for `go test -fuzz` in the tests. `go generate` writes both from the catalogue.
// The tests also run every production target under rapid and gopter.
package targets

//go:generate go test -run TestEveryTargetHasEntries . -update

import (
	"os"
	"sync"

	"github.com/allocheck/allocheck/fuzz"
	"github.com/allocheck/allocheck/internal/catalog"
	"github.com/allocheck/allocheck/props"
)

// FuzzNamed fuzzes the built-in target that the variable ALLOCHECK_TARGET names, such as
// defect/realloc-overlap.
//
//nightly:skip
func FuzzNamed(data []byte) int { return fuzz.Bytes(named(), data) }

var named = lookup(os.Getenv("ALLOCHECK_TARGET"))

// lookup returns a function that finds a target once, when it is first needed.
func lookup(name string) func() props.Target {
	return sync.OnceValue(func() props.Target {
		e, err := catalog.Lookup(name)
		if err != nil {
			panic(err)
		}
		return e.Target
	})
}
