package fuzzers

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestDiscover(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("GOFLAGS", "-tags=own")
	t.Setenv("GOPROXY", "off")
	t.Setenv("GOWORK", "off")
	const props = `import "` + harness + `props"` + "\n"
	for path, text := range map[string]string{
		"go.mod":           "module m\n",
		"fuzz/a.go":        "//go:build gofuzz\n\npackage p\nfunc FuzzB(data []byte) int { return 0 }\nfunc Fuzzy(data []byte) int { return 0 }\nfunc FuzzC(string) int { return 0 }",
		"fuzz/a_test.go":   "package p\nfunc FuzzA(f *testing.F) {}\n//nightly:skip\nfunc FuzzD(f *testing.F) {}\nfunc TestPlain(t *testing.T) {}",
		"only/a_test.go":   "//go:build own\n\npackage p\n" + props + "func TestA(t *testing.T) { props.Check(t, x) }\nfunc TestRun(t *testing.T) { props.Run(x); x.Check() }",
		"dot/a_test.go":    "package p\nimport . \"" + harness + "props\"\nfunc TestA(t *testing.T) { a(t) }\nfunc a(t T) { b(t) }\nvar b = func(t T) { a(t); Check(t) }",
		"rapid/a_test.go":  "package p\nimport r \"" + harness + "props/rapidprop\"\nfunc TestA(t *testing.T) { r.Property(x) }",
		"kit/v2/kit.go":    "package kit\n" + props + "type suite[T any] struct{}\nfunc (*suite[T]) Run(t T) { props.Check(t) }\nfunc New() Runner { return new(suite[int]) }\nfunc Other() {}",
		"outer/a.go":       "package outer\nimport \"m/kit/v2\"\nfunc Verify(t T) { kit.New().Run(t) }",
		"deep/a_test.go":   "package p\nimport (\"m/outer\"; \"m/kit/v2\")\nfunc TestA(t *testing.T) { outer.Verify(t) }\nfunc TestB(t *testing.T) { t.Run(kit.Other) }",
		"export/a.go":      "package p",
		"export/a_test.go": "package p\n" + props + "var Exported = props.Check",
		"export/b_test.go": "package p_test\nimport \"m/export\"\nfunc TestA(t *testing.T) { p.Exported(t) }\nfunc TestB(t *testing.T) {}",
		"table/a_test.go":  "package p\n" + props + "func init() { table = append(table, props.Check) }\nfunc TestA(t *testing.T) { table[0](t) }",
		"local/a_test.go":  "package p\n" + props + "func check(t T) { props.Check(t) }\nfunc TestA(t *testing.T) { check := check; check(t) }",
		"local/b_test.go":  "package p\nfunc TestB(t *testing.T) { check := 1; print(check) }\nfunc TestC(t *testing.T) { type row struct{ check int }; _ = row{check: 1} }",
		"embed/a_test.go":  "package p\n" + props + "type base struct{}\nfunc (base) Run(t T) { props.Check(t) }\ntype suite struct{ base }\nfunc TestA(t *testing.T) { suite{}.Run(t) }",
		"twice/a_test.go":  "package p\n" + props + "func TestA(t *testing.T) { props.Check(t, x) }",
		"twice/b_test.go":  "package p_test\n" + props + "func TestA(t *testing.T) { props.Check(t, x) }",
		"hidden/a_test.go": "package p\n" + props + "func TestA(t *testing.T) { props.Check(t, x) }",
		"hidden/b_test.go": "//nightly:skip\npackage p",
		"lost/a_test.go":   "package p\nimport \"m/gone\"\nfunc TestA(t *testing.T) { gone.Verify(t) }",
		"broken/a_test.go": "package p\nfunc TestA(t *testing.T) {",
	} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	found, err := Discover(t.Context(), "./...")
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, p := range found {
		got[strings.TrimPrefix(p.ImportPath, "m/")] = fmt.Sprint(p.Native, p.Bare, p.Tests, p.Err != nil)
	}
	const one = "[] [] [{TestA 1}] false"
	want := map[string]string{
		"fuzz": "[FuzzA] [FuzzB] [] false", "rapid": "[] [] [{TestA 2}] false", "broken": "[] [] [] true",
		"only": one, "dot": one, "deep": one, "export": one, "table": one, "lost": one, "local": one, "embed": one, "twice": one,
	}
	if !maps.Equal(got, want) {
		t.Errorf("found %q", got)
	}
	if _, err := Discover(t.Context(), "./nowhere"); err == nil {
		t.Error("a folder that is not there was searched")
	}
}
