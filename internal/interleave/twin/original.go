package twin

import (
	"bytes"
	"fmt"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// checkOriginal guards against a twin of other code. A program does not record flags such as -modfile and
// -mod, but it has the paths of its source files, which tell what they selected.
func (b *builder) checkOriginal() error {
	if b.original == "" {
		return nil
	}
	executable, err := os.ReadFile(b.original)
	if err != nil {
		return err
	}
	selected := map[string]bool{}
	for _, p := range b.packages {
		selected[filepath.ToSlash(p.Dir)] = true
		if m := p.Module; m != nil {
			selected[m.Path+"@"+m.Version+strings.TrimPrefix(p.path(), m.Path)] = true // as under -trimpath
		}
	}
	for file := range goFilesIn(executable) {
		// Coverage links more of the standard library.
		if !selected[path.Dir(file)] && !strings.HasPrefix(file, filepath.ToSlash(b.env.GOROOT)+"/") && b.isSource(file) {
			return fmt.Errorf("the test was built with %s, which the go command does not select now; put flags such as -modfile in GOFLAGS", file)
		}
	}
	return nil
}

// goFilesIn yields the strings that look like entries of a program's table of files.
func goFilesIn(executable []byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := executable; ; {
			before, after, found := bytes.Cut(rest, []byte(".go\x00"))
			if !found || !yield(string(before[bytes.LastIndexByte(before, 0)+1:])+".go") {
				return
			}
			rest = after
		}
	}
}

// isSource tells a source file from a string that only looks like one, or comes from a line directive.
func (b *builder) isSource(file string) bool {
	if module, _, versioned := strings.Cut(file, "@v"); !filepath.IsAbs(file) {
		return versioned && b.hasModule(module)
	}
	_, err := os.Stat(file)
	return err == nil
}

func (b *builder) hasModule(path string) bool {
	return slices.ContainsFunc(b.packages, func(p *listed) bool { return p.Module != nil && p.Module.Path == path })
}
