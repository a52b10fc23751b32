package fuzzers

import (
	"path/filepath"
	"strings"
	"testing"
)

// The compiler ignores a pattern that matches nothing, so a package that moved would be instrumented unnoticed.
func TestUninstrumentedPackagesExist(t *testing.T) {
	for _, pattern := range uninstrumented {
		if dir, ours := strings.CutPrefix(pattern, harness); ours {
			if files, _ := filepath.Glob(filepath.Join("..", "..", strings.TrimSuffix(dir, "/..."), "*.go")); len(files) == 0 {
				t.Errorf("there is no package %s", dir)
			}
		}
	}
}

func TestWhatIsInstrumented(t *testing.T) {
	for path, want := range map[string]bool{
		harness + "allocators/treap":        true,
		harness + "internal/kinds/blocks":   true,
		harness + "internal/generate/loops": true,
		harness + "internal/generate":       false,
		"pgregory.net/rapid":                false,
		"golang.org/x/sys/unix":             false,
		"golang.org/x/system":               true,
	} {
		if got := !isUninstrumented(path); got != want {
			t.Errorf("%s: instrumented is %v", path, got)
		}
	}
}
