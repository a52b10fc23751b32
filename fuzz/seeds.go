package fuzz

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/allocheck/allocheck/corpus"
	"github.com/allocheck/allocheck/internal/bridge"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/wire"
)

var embedded = sync.OnceValues(func() ([]script.Script, error) {
	var all []script.Script
	for _, file := range corpus.All() {
		s, err := script.Parse(file.Path, strings.NewReader(file.Text))
		if errors.Is(err, script.ErrUnknownStep) {
			continue // it is for a kind of target that this program does not link
		}
		if err != nil {
			return nil, err
		}
		all = append(all, s)
	}
	return all, nil
})

// firstGenerated is how many inputs that select generated runs a plain `go test` has. Check makes far more.
const firstGenerated = 8

// seedsFor returns the inputs that a fuzz function starts from. The first are its saved scripts, which
// have the given paths.
func seedsFor(ctx context.Context, checker *bridge.Checker, name string) (seeds [][]byte, paths []string, _ error) {
	switch setting := os.Getenv("ALLOCHECK_SEEDS"); setting {
	case "off":
		return nil, nil, nil
	case "", "on":
	default:
		return nil, nil, fmt.Errorf("ALLOCHECK_SEEDS is on or off, not %q", setting)
	}
	saved, paths, err := bridge.Saved(name)
	if err != nil {
		return nil, nil, err
	}
	ours, err := embedded()
	if err != nil {
		return nil, nil, err
	}
	for _, s := range saved {
		seeds = append(seeds, wire.Encode(s))
	}
	generated := wire.Generated(testFlag("fuzz") != "")
	seeds = slices.Concat(seeds, wire.Starters(), generated[:firstGenerated])
	verbs, err := checker.Verbs(ctx, script.Params{script.Capacity: 1})
	if err != nil {
		return nil, nil, err
	}
	for _, s := range ours {
		if suits(s, verbs) {
			seeds = append(seeds, wire.Encode(s))
		}
	}
	if testFlag("fuzz") != "" {
		seeds = append(seeds, generated[firstGenerated:]...)
	}
	return seeds, paths, nil
}

// suits reports whether a target has a third or more of a script's steps. A queue's scripts would
// only slow the fuzzing of a heap.
func suits(s script.Script, verbs []machine.Verb) bool {
	offered := 0
	for _, step := range s.Steps {
		if slices.ContainsFunc(verbs, func(v machine.Verb) bool { return v.Op == step.Op }) {
			offered++
		}
	}
	return 3*offered >= len(s.Steps)
}
