package nightly

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/base/atomicfile"
	"github.com/allocheck/allocheck/internal/bridge"
	"github.com/allocheck/allocheck/internal/fuzzers"
	reports "github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/wire"
)

const (
	failuresFolder = "failures"
	reportFile     = "report.json"
	junitFile      = "junit.xml"
	summaryFile    = "summary.md"
)

// A failure is one thing that a job found.
type failure struct {
	Target string // see targetOf
	Test   string // the fuzz function, test or subtest
	Rule   string
	Cause  string   // see causeOfScript and causeOfLog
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
			paths = append(paths, filepath.ToSlash(path))
		}
		return nil
	})
	return paths, err
}

// gopter breaks long lines at any space.
var mentionedScript = regexp.MustCompile(`(?:saved\s+as|replayed\s+from)\s+testdata/allocheck/(.+?\.ops)\b`)

// A source is a fuzz function, test or subtest that failed, with what it printed.
type source struct {
	test   string
	check  int // the number of the Check that it had come to, if it makes several
	output string
	ending ending
}

// An ending says what a source's output is.
type ending int

const (
	unknownEnding ending = iota // all that a process printed
	testFailed                  // what a test logged before it failed in good order
	processDied                 // what was printed from the test's start to the death of the process
)

// keepFailures copies what shows a job's failures to failures/TARGET/RULE: the scripts that it saved
// or replayed, and its log. Each source gives at least one failure.
func (s *shardRun) keepFailures(j *job, w *workspace, sources []source, log string) ([]failure, error) {
	scripts, err := savedScripts(w.dir)
	unclaimed := slices.DeleteFunc(slices.Clone(scripts), func(name string) bool { return slices.Contains(w.before, name) })
	var all []failure
	addScript := func(from source, name string) {
		f, keepErr := s.keepScript(j, from, filepath.Join(w.dir, savedFolder, name))
		all, err = append(all, f), errors.Join(err, keepErr)
	}
	for _, from := range sources {
		// A fuzzer prints the account of only one worker, and a long log is cut.
		own := slices.DeleteFunc(slices.Clone(unclaimed), func(name string) bool { return path.Dir(name) != folderOf(from.test) })
		for _, match := range mentionedScript.FindAllStringSubmatch(from.output, -1) {
			if slices.Contains(scripts, match[1]) {
				own = append(own, match[1])
			}
		}
		for _, name := range distinct(own) {
			addScript(from, name)
		}
		if len(own) == 0 {
			all = append(all, failureOfLog(j.pkg, from))
		}
		unclaimed = slices.DeleteFunc(unclaimed, func(name string) bool { return slices.Contains(own, name) })
	}
	for _, name := range unclaimed {
		addScript(source{test: path.Dir(name)}, name)
	}
	logName := j.function + "-" + j.engine + "-" + wire.FileName([]byte(log))[:4] + ".log"
	for i := range all {
		err = errors.Join(err, s.keep(&all[i], logName, []byte(log)))
	}
	return all, err
}

// keepScript keeps a script, with its page if it has one.
func (s *shardRun) keepScript(j *job, from source, file string) (failure, error) {
	text, err := os.ReadFile(file)
	f := failure{Target: targetOf(j.pkg, from), Test: from.test, Rule: cmp.Or(string(reports.RuleOfFile(file)), "regression"), Text: string(text)}
	f.Cause = causeOfScript(&f, filepath.Base(file), from.output)
	err = errors.Join(err, s.keep(&f, filepath.Base(file), text))
	picture := strings.TrimSuffix(file, ".ops") + ".html"
	if page, missing := os.ReadFile(picture); missing == nil {
		err = errors.Join(err, s.keep(&f, filepath.Base(picture), page))
	}
	return f, err
}

func (s *shardRun) keepInputs(f *failure, files []string) (err error) {
	for _, file := range files {
		input, readErr := os.ReadFile(file)
		err = errors.Join(err, readErr, s.keep(f, "input-"+wire.FileName(input), input))
	}
	return err
}

func (s *shardRun) keep(f *failure, name string, data []byte) error {
	file := path.Join(f.folder(), portable(name))
	f.Files = append(f.Files, file)
	return atomicfile.Write(filepath.Join(s.out, file), data)
}

func (f *failure) folder() string {
	return path.Join(failuresFolder, portable(f.Target), portable(f.Rule))
}

// folderOf returns the folder of a test's scripts, relative to testdata/allocheck.
func folderOf(test string) string {
	return strings.TrimPrefix(filepath.ToSlash(reports.TestDir(test)), filepath.ToSlash(savedFolder)+"/")
}

// portable makes a path of a name. GitHub refuses a whole artifact for one colon in a file's name, and file
// systems take no name of over 255 bytes.
func portable(name string) string {
	const most = 120
	parts := strings.Split(folderOf(name), "/")
	for i, part := range parts {
		if len(part) > most {
			parts[i] = strings.ToValidUTF8(part[:most/2]+"..."+part[len(part)-most/2:], "")
		}
	}
	return path.Join(parts...)
}

// targetOf names what a test checks: Heap for FuzzHeap and TestHeap, All/small for TestAll/small, and
// All/check-2 for the second Check of TestAll. A subtest that is named after a fuzz function of its package
// takes that one's target, so TestRapid/treap/locked has TreapLocked.
func targetOf(p *fuzzers.Package, from source) string {
	name := from.test
	if _, subtest, ok := strings.Cut(name, "/"); ok && slices.Contains(p.Native, bridge.FuzzName(subtest)) {
		name = bridge.FuzzName(subtest)
	}
	if short := strings.TrimLeft(name[min(len(name), len("Test")):], "_"); testOrFuzz.MatchString(name) && !strings.HasPrefix(short, "/") {
		name = cmp.Or(short, name)
	}
	if from.check > 0 {
		return fmt.Sprint(name, "/check-", from.check)
	}
	return name
}

var (
	testOrFuzz = regexp.MustCompile(`^(Test|Fuzz)`)
	hung       = regexp.MustCompile(`program hanged|libFuzzer: timeout|test timed out`)
	crashed    = regexp.MustCompile(`fatal error: |terminated unexpectedly|out-of-memory|SIGSEGV`)
	errorLine  = regexp.MustCompile(`--- FAIL|panic: |fatal error: |program hanged|ERROR: libFuzzer`)
)

// failureOfLog describes a failure that left no script.
func failureOfLog(p *fuzzers.Package, from source) failure {
	from.check = 0 // it may have failed between two
	log := from.output
	f := failure{Target: targetOf(p, from), Test: from.test, Rule: "failure", Cause: causeOfLog(log)}
	if at := errorLine.FindStringIndex(log); at != nil && from.ending != testFailed {
		log = log[at[0]:]
	}
	switch {
	case from.ending == testFailed && !strings.Contains(log, "panic: "): // rapid and gopter recover
	case hung.MatchString(log):
		f.Rule = "hang"
	case crashed.MatchString(log):
		f.Rule = "crash"
	case strings.Contains(log, "panic: "):
		f.Rule = "panic"
	case from.ending == processDied:
		f.Rule, log = "crash", log+"\nThe process ended in this test."
	}
	f.Text = abridge(cmp.Or(strings.TrimSpace(log), "It printed nothing."))
	return f
}
