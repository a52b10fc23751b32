package corpus_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/allocheck/allocheck/corpus"
	"github.com/allocheck/allocheck/internal/catalog"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

func TestEveryScriptPassesOnItsTarget(t *testing.T) {
	targets := map[string]machine.Target{}
	for _, e := range catalog.Production() {
		targets[e.Name] = e.Unwrap()
	}
	for _, s := range corpus.All() {
		if targets[s.Target] == nil {
			t.Errorf("%s: there is no production target %q", s.Path, s.Target)
		} else if err := replay(t, targets[s.Target], s); err != nil {
			t.Errorf("%s: %v", s.Path, err)
		}
	}
}

func replay(t *testing.T, target machine.Target, file corpus.Script) error {
	s, err := script.Parse(file.Path, strings.NewReader(file.Text))
	if err != nil {
		return err
	}
	config := run.Config{Bubble: func(f func()) { synctest.Test(t, func(*testing.T) { f() }) }}
	if strings.HasPrefix(file.Path, "regressions/") { // on the real clock too, and a race many times
		if r, err := search.Replay(t.Context(), target, search.Config{}, s, false); err != nil {
			return err
		} else if r.Failure != nil {
			return errors.New(report.Failure(r.Failure))
		}
	}
	runner, err := search.NewInProcess(target, config)
	if err != nil {
		return err
	}
	switch r, err := runner.Execute(t.Context(), search.Job{Script: s}); {
	case err != nil:
		return err
	case r.Violation != nil:
		return fmt.Errorf("step %d: %v", len(r.Script.Steps), r.Violation)
	case r.Given == 0:
		return errors.New("none of its steps does anything")
	}
	return nil
}

func TestEveryTargetHasSeedsAndAllAreSmall(t *testing.T) {
	size, seeded := 0, map[string]bool{}
	for _, s := range corpus.All() {
		size += len(s.Text)
		seeded[s.Target] = seeded[s.Target] || strings.HasPrefix(s.Path, "seeds/")
	}
	if size > 2_000_000 {
		t.Errorf("the corpus has %d bytes, and every program that fuzzes embeds it", size)
	}
	for _, e := range catalog.Production() {
		if !seeded[e.Name] {
			t.Errorf("%s has no seeds: run `scripts/regrow 5m`", e.Name)
		}
	}
}
