package main

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/base/atomicfile"
	"github.com/allocheck/allocheck/internal/bridge"
	"github.com/allocheck/allocheck/internal/fuzzers"
	"github.com/allocheck/allocheck/internal/wire"
)

const (
	failuresFolder = "failures"
	reportFile     = "report.json"
)

// A failure is one thing that a job found.
type failure struct {
	Target string // the function's name without Fuzz or Test, or the subtest's
	Rule   string
	Text   string   // the script, or else the end of the log
	Files  []string // relative to --out
}

// clearFailures removes those of the last night, if that was what wrote the folder.
func clearFailures(out string) error {
	if _, err := os.Stat(filepath.Join(out, reportFile)); err != nil {
		return os.MkdirAll(out, 0o777)
	}
	return os.RemoveAll(filepath.Join(out, failuresFolder))
}

var savedFolder = filepath.Join("testdata", "allocheck")

// savedScripts lists the scripts under a package's testdata/allocheck, relative to that.
func savedScripts(dir string) (paths []string, err error) {
	err = walkFiles(filepath.Join(dir, savedFolder), func(path string, _ fs.FileInfo) error {
		if filepath.Ext(path) == ".ops" {
			paths = append(paths, path)
		}
		return nil
	})
	return paths, err
}

var (
	// gopter breaks long lines at any space.
	mentionedScript = regexp.MustCompile(`(?:saved\s+as|replayed\s+from)\s+testdata/allocheck/(\S+\.ops)`)
	savedName       = regexp.MustCompile(`^([a-z-]+)-[0-9a-f]{8}\.ops$`)
	hung            = regexp.MustCompile(`program hanged|libFuzzer: timeout|test timed out`)
	crashed         = regexp.MustCompile(`fatal error: |terminated unexpectedly|out-of-memory|SIGSEGV`)
)

// keepFailures copies what shows a job's failures to failures/TARGET/RULE: the scripts that it saved
// or replayed, its log, and the inputs.
func (s *shardRun) keepFailures(j job, o *fuzzers.Outcome, dir string, before []string) ([]failure, error) {
	scripts, err := savedScripts(dir)
	scripts = slices.DeleteFunc(scripts, func(path string) bool {
		return slices.Contains(before, path) && !slices.ContainsFunc(mentionedScript.FindAllStringSubmatch(o.Log, -1),
			func(match []string) bool { return match[1] == filepath.ToSlash(path) })
	})
	var all []failure
	keep := func(f *failure, name string, data []byte) {
		path := filepath.Join(failuresFolder, f.Target, f.Rule, name)
		f.Files, err = append(f.Files, filepath.ToSlash(path)), errors.Join(err, atomicfile.Write(filepath.Join(s.out, path), data))
	}
	for _, path := range scripts {
		text, readErr := os.ReadFile(filepath.Join(dir, savedFolder, path))
		f := failure{Target: targetOf(filepath.ToSlash(filepath.Dir(path))), Rule: "regression", Text: string(text)}
		if match := savedName.FindStringSubmatch(filepath.Base(path)); match != nil {
			f.Rule = match[1]
		}
		keep(&f, filepath.Base(path), text)
		picture := strings.TrimSuffix(path, ".ops") + ".html"
		if page, missing := os.ReadFile(filepath.Join(dir, savedFolder, picture)); missing == nil {
			keep(&f, filepath.Base(picture), page)
		}
		all, err = append(all, f), errors.Join(err, readErr)
	}
	if len(all) == 0 {
		all = []failure{{Target: targetOf(j.function), Rule: ruleOf(o.Log), Text: excerpt(o.Log)}}
	}
	for i := range all {
		keep(&all[i], j.function+"-"+j.engine+"-"+wire.FileName([]byte(o.Log))[:4]+".log", []byte(o.Log))
	}
	for _, path := range o.Crashers {
		input, readErr := os.ReadFile(path)
		keep(&all[0], "input-"+wire.FileName(input), input)
		err = errors.Join(err, readErr)
	}
	return all, err
}

// targetOf gives FuzzTreapLocked and TestRapid/treap/locked the one name TreapLocked.
func targetOf(test string) string {
	if _, subtest, ok := strings.Cut(test, "/"); ok {
		test = bridge.FuzzName(subtest)
	}
	return cmp.Or(strings.TrimLeft(strings.TrimPrefix(strings.TrimPrefix(test, "Fuzz"), "Test"), "_"), test)
}

// ruleOf classes a failure that left no script.
func ruleOf(log string) string {
	switch {
	case hung.MatchString(log):
		return "hang"
	case crashed.MatchString(log):
		return "crash"
	case strings.Contains(log, "panic: "):
		return "panic"
	}
	return "failure"
}

var errorLine = regexp.MustCompile(`--- FAIL|panic: |fatal error: |program hanged|ERROR: libFuzzer`)

// excerpt returns a log from its first error on.
func excerpt(log string) string {
	if at := errorLine.FindStringIndex(log); at != nil {
		log = log[at[0]:]
	}
	return abridge(log)
}

func abridge(text string) string {
	const most = 40
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if len(lines) > most {
		lines = append(lines[:most], "...")
	}
	return strings.Join(lines, "\n")
}
