package corpusdir

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	_ "github.com/allocheck/allocheck/internal/kinds/blocks/blockdef" // for alloc
)

func TestImportOfScriptsEndsWithItsContext(t *testing.T) {
	source, root := filepath.Join(t.TempDir(), "a.ops"), filepath.Join(t.TempDir(), "corpus")
	if err := os.WriteFile(source, []byte("allocheck 1\na = alloc 1\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	m, err := NewImporter(root, []string{source}, Targets{})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if done, err := m.Import(ctx); done.Added != 0 || !errors.Is(err, context.Canceled) || exists(root) {
		t.Errorf("it has done %+v, with the error %v", done, err)
	}
}
