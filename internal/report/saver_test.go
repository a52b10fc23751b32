package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

func TestSavingAgainLosesNoEdit(t *testing.T) {
	steps, err := script.Parse("test", strings.NewReader("allocheck 1\na = alloc 1\n"))
	if err != nil {
		t.Fatal(err)
	}
	f := &search.Failure{Violation: *machine.RulePanic.Broke("no"), Script: steps}
	for addition, files := range map[string]int{"# see the ticket\n": 1, "free a\n": 2} {
		dir := t.TempDir()
		path, err := (&Saver{Dir: dir}).Save(f)
		edited := steps.String() + addition
		if err != nil || os.WriteFile(path, []byte(edited), 0o666) != nil {
			t.Fatal(path, err)
		}
		again := Saver{Dir: dir}
		again.Found(f)
		_, err = again.Save(f)
		text, _ := os.ReadFile(path)
		if saved, _ := filepath.Glob(filepath.Join(dir, "*")); err != nil || string(text) != edited || len(saved) != files {
			t.Errorf("after adding %q: %q has %q: %v", addition, saved, text, err)
		}
	}
}
