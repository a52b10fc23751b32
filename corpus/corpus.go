// Package corpus holds the scripts that every fuzzer starts from, embedded in the program.
//
//	seeds/TARGET/DIGEST.ops       found by fuzzing, then minimised by coverage
//	regressions/TARGET/NAME.ops   one for each bug ever found, with a comment that says what it was
//	traces/                       allocations recorded from real programs; not embedded
//
// TARGET is the built-in target that the script came from, such as treap or treap/worst-fit. A step
// that a target lacks does nothing, so any script runs on any target, and fuzz.Native seeds yours
// with all that suit it.
//
// To add a regression script, add its file. scripts/regrow replaces the seeds.
package corpus

import (
	"embed"
	"io/fs"
	"path"
	"strings"
)

//go:embed seeds regressions
var files embed.FS

// A Script is one file of the corpus.
type Script struct {
	Path   string // such as "regressions/treap/exact-fit.ops"
	Target string // such as "treap"
	Text   string // for props.Replay
}

// All returns the regression scripts and then the seeds, in order of path.
func All() []Script {
	var all []Script
	err := fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".ops" {
			return err
		}
		text, err := files.ReadFile(name)
		_, target, _ := strings.Cut(path.Dir(name), "/")
		all = append(all, Script{Path: name, Target: target, Text: string(text)})
		return err
	})
	if err != nil {
		panic(err) // embedded files are always there to read
	}
	return all
}
