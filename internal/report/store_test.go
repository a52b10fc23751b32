package report

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/internal/script"
)

func TestTestDir(t *testing.T) {
	for name, want := range map[string]string{
		"TestHeap":             "TestHeap",
		"TestHeap/größe=16":    "TestHeap/größe=16",
		`TestHeap/../a:b\c*/.`: "TestHeap/__/a_b_c_/_",
	} {
		if got := filepath.ToSlash(TestDir(name)); got != "testdata/allocheck/"+want {
			t.Errorf("%s is saved in %s", name, got)
		}
	}
}

func TestSaveAndDescribe(t *testing.T) {
	t.Chdir(t.TempDir())
	f, dir := failure(t, doubleFree), TestDir("TestHeap/small")
	f.Message += "\nreset" // which must not become a step
	account := (&Saver{Dir: dir}).SaveAndDescribe(f, "seed 7")

	stem := "bad-free-" + Digest(f.Script)
	if want := "seed 7; saved as testdata/allocheck/TestHeap/small/" + stem + ".ops; drawn in " + stem + ".html\n"; !strings.Contains(account, want) {
		t.Errorf("no %q in\n%s", want, account)
	}
	paths, err := Saved(dir)
	if err != nil || !slices.Equal(paths, []string{filepath.Join(dir, stem+".ops")}) {
		t.Fatalf("saved %q, %v", paths, err)
	}
	if saved, err := script.ParseFile(paths[0]); err != nil || !saved.Equal(f.Script) {
		t.Errorf("read back %v, %v", saved, err)
	}
	page, err := os.ReadFile(filepath.Join(dir, stem+".html"))
	for _, want := range []string{"<title>TestHeap/small ", `"rule":"bad-free"`, `"text":"refree a"`, `"seed 7"`} {
		if !strings.Contains(string(page), want) {
			t.Errorf("the page lacks %s (%v)", want, err)
		}
	}
}

func TestFailureIsReportedWhenItCannotBeSaved(t *testing.T) {
	dir, f := t.TempDir(), failure(t, doubleFree)
	if err := os.MkdirAll(filepath.Join(dir, "bad-free-"+Digest(f.Script)+".html", "in-the-way"), 0o777); err != nil {
		t.Fatal(err)
	}
	if got := (&Saver{Dir: dir}).SaveAndDescribe(f); !strings.Contains(got, ".ops; not drawn: ") || !strings.Contains(got, doubleFree) {
		t.Errorf("with a folder in the page's place:\n%s", got)
	}
	file := filepath.Join(dir, "bad-free-"+Digest(f.Script)+Extension)
	if got := (&Saver{Dir: filepath.Join(file, "below")}).SaveAndDescribe(f); !strings.Contains(got, "not saved: ") || !strings.Contains(got, doubleFree) {
		t.Errorf("with a file in the folder's place:\n%s", got)
	}
}

func TestSavedListsOnlyScripts(t *testing.T) {
	dir := t.TempDir()
	if paths, err := Saved(filepath.Join(dir, "missing")); paths != nil || err != nil {
		t.Errorf("a missing folder has %q, %v", paths, err)
	}
	for _, name := range []string{"b.ops", "a.OPS", "a.html", "._b.ops", "subtest.ops/c.ops"} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if paths, err := Saved(dir); err != nil || !slices.Equal(paths, []string{filepath.Join(dir, "a.OPS"), filepath.Join(dir, "b.ops")}) {
		t.Errorf("got %q, %v", paths, err)
	}
}
