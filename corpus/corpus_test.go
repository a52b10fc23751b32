package corpus_test

import (
	"strings"
	"testing"

	"github.com/allocheck/allocheck/corpus"
	"github.com/allocheck/allocheck/internal/catalog"
	"github.com/allocheck/allocheck/props"
)

func TestEveryScriptPassesOnItsTarget(t *testing.T) {
	targets := map[string]props.Target{}
	for _, e := range catalog.Production() {
		targets[e.Name] = e.Target
	}
	for _, s := range corpus.All() {
		target, ok := targets[s.Target]
		if !ok {
			t.Errorf("%s: there is no production target %q", s.Path, s.Target)
			continue
		}
		switch r, err := props.Replay(t.Context(), target, s.Text); {
		case err != nil:
			t.Errorf("%s: %v", s.Path, err)
		case r.Failure != nil:
			t.Errorf("%s: %v", s.Path, r.Failure)
		case r.Ops == 0:
			t.Errorf("%s: none of its steps does anything", s.Path)
		}
	}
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
