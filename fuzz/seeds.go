package fuzz

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"errors"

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

// seedsFor returns the inputs that a fuzz function starts from.
func seedsFor(ctx context.Context, checker *bridge.Checker, name string) ([][]byte, error) {
	switch setting := os.Getenv("ALLOCHECK_SEEDS"); setting {
	case "off":
		return nil, nil
	case "", "on":
	default:
		return nil, fmt.Errorf("ALLOCHECK_SEEDS is on or off, not %q", setting)
	}
	saved, _, err := bridge.Saved(name)
	if err != nil {
		return nil, err
	}
	ours, err := embedded()
	if err != nil {
		return nil, err
	}
	var seeds [][]byte
	for _, s := range saved {
		seeds = append(seeds, wire.Encode(s))
	}
	seeds = append(seeds, wire.Starters()...)
	verbs := checker.Verbs(ctx, script.Params{script.Capacity: 1})
	for _, s := range ours {
		if suits(s, verbs) {
			seeds = append(seeds, wire.Encode(s))
		}
	}
	return seeds, nil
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
