//go:build unix

package rewrite_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/allocheck/allocheck/internal/interleave/twin"
)

// The module in testdata/nasty tests what its own code does. It must pass as it is, and when rewritten.
func TestRewrittenCodeDoesWhatItsSourceDid(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs the go command")
	}
	t.Setenv("GOWORK", "off")
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/nasty")); err != nil {
		t.Fatal(err)
	}
	saveAsOnWindows(t, filepath.Join(dir, "lines_test.go"))
	run := func(name string, args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), name, args...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, out)
		}
	}
	run("go", "test", "-vet=off", "-timeout=1m", ".")
	// The oldest module comes second, to be the one that holds the hooks.
	for _, p := range []twin.Program{{Dir: dir, Package: "example.com/nasty"}, {Dir: filepath.Join(dir, "old"), Package: "example.com/old"}} {
		built, err := twin.Build(t.Context(), p)
		if err != nil {
			t.Fatal(err)
		}
		run(built.Path, "-test.timeout=1m", "-rewritten")
	}
}

// saveAsOnWindows gives a file a byte order mark and CRLF, which git and gofmt would take away.
func saveAsOnWindows(t *testing.T, path string) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, append([]byte("\ufeff"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...), 0o666)
	}
	if err != nil {
		t.Fatal(err)
	}
}
