// Package internal_test holds the layout that docs/architecture.md describes to the source.
package internal_test

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
)

const module = "github.com/allocheck/allocheck/"

type layer struct {
	folder  string
	without []string // what it must not import, though the order allows it
}

// A folder may import itself, with its subfolders, and those that come before it here.
var layers = []layer{
	{folder: "gpu"},
	{folder: "allocators"},
	{folder: "model"},
	{folder: "corpus"},
	{folder: "internal/base"},
	{folder: "internal/script"},
	{folder: "internal/machine"},
	{folder: "internal/gocode"},
	{folder: "internal/run"},
	{folder: "internal/generate", without: []string{"internal/run"}},
	{folder: "internal/wire", without: []string{"internal/run"}},
	{folder: "internal/shrink", without: []string{"internal/machine", "internal/run", "internal/generate", "internal/wire", "time"}},
	{folder: "internal/interleave", without: []string{"internal/generate", "internal/wire", "internal/shrink"}},
	{folder: "internal/search"},
	{folder: "internal/kinds", without: []string{"internal/generate", "internal/wire", "internal/shrink", "internal/interleave", "internal/search"}},
	{folder: "internal/isolate", without: []string{"internal/kinds"}},
	{folder: "internal/report", without: []string{"internal/kinds"}},
	{folder: "internal/trace"},
	{folder: "internal/handle", without: []string{"internal/kinds"}},
	{folder: "internal/bridge", without: []string{"internal/kinds"}},
	{folder: "internal/corpusdir", without: []string{"internal/kinds"}},
	{folder: "internal/nightly/share"},
	{folder: "props"},
	{folder: "fuzz"},
	{folder: "internal/kindtest"},
	{folder: "internal/clib"},
	{folder: "internal/compare"},
	{folder: "internal/defect"},
	{folder: "internal/catalog"},
	{folder: "internal/fuzzers"},
	{folder: "internal/nightly"},
	{folder: "fuzz/targets"},
	{folder: "cmd"},
	{folder: "scripts"},
}

func within(dir, folder string) bool { return strings.HasPrefix(dir+"/", folder+"/") }

// layerOf returns the index of the innermost folder that holds dir, or -1.
func layerOf(dir string) int {
	for ; dir != "."; dir = path.Dir(dir) {
		if i := slices.IndexFunc(layers, func(l layer) bool { return l.folder == dir }); i >= 0 {
			return i
		}
	}
	return -1
}

// wrongImports reads every file of a module but its tests, whatever its build tags.
func wrongImports(t *testing.T, root fs.FS) (wrong []string, files int) {
	t.Helper()
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir():
			if _, err := fs.Stat(root, name+"/go.mod"); err == nil || entry.Name() == "testdata" || strings.ContainsAny(entry.Name()[:1], "._") {
				return fs.SkipDir
			}
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go"):
			files++
			wrong = append(wrong, wrongImportsOf(t, root, name)...)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return wrong, files
}

func wrongImportsOf(t *testing.T, root fs.FS, name string) (wrong []string) {
	t.Helper()
	own := layerOf(path.Dir(name))
	if own < 0 {
		return []string{name + " is in no layer"}
	}
	source, err := fs.ReadFile(root, name)
	if err != nil {
		t.Fatal(err)
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
	if err != nil {
		t.Fatal(err)
	}
	for _, spec := range file.Imports {
		full, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
		dir, ours := strings.CutPrefix(full, module)
		if ours && layerOf(dir) > own || slices.ContainsFunc(layers[own].without, func(folder string) bool { return within(dir, folder) }) {
			wrong = append(wrong, fmt.Sprintf("%s imports %s", name, dir))
		}
	}
	return wrong
}

func TestImportsRunOneWay(t *testing.T) {
	wrong, files := wrongImports(t, os.DirFS(".."))
	if len(wrong) > 0 || files == 0 {
		t.Errorf("of %d files:\n%s", files, strings.Join(wrong, "\n"))
	}
}

func TestAWrongImportIsSeen(t *testing.T) {
	importing := func(dir string) *fstest.MapFile {
		return &fstest.MapFile{Data: fmt.Appendf(nil, "package p; import %q", module+dir)}
	}
	got, _ := wrongImports(t, fstest.MapFS{
		"internal/bridge/a.go":      importing("props"),
		"internal/bridge/a_test.go": importing("props"),
		"internal/kinds/new/a.go":   importing("internal/search"),
		"internal/new/a.go":         importing("internal/script"),
		"internal/search/a.go":      importing("internal/shrink"),
	})
	want := []string{"internal/bridge/a.go imports props", "internal/kinds/new/a.go imports internal/search", "internal/new/a.go is in no layer"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
