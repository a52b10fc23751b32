package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAnErrorIsFoundOnItsPlatformAlone(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"go.mod":       "module example.com/m\n",
		"a/a.go":       "package a\nfunc Shift(n int) int { return n + 1<<40 }\n",
		"b_windows.go": "package b\nimport \"example.com/m/a\"\nfunc f() int { return a.Missing() }\n",
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if err := checkModule(dir, "linux/arm64"); err != nil {
		t.Error(err)
	}
	for platform, want := range map[string]string{"windows/amd64": "undefined: a.Missing", "linux/386": "overflows"} {
		if err := checkModule(dir, platform); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want an error with %q, got %v", platform, want, err)
		}
	}
}
