package corpusdir

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/allocheck/allocheck/internal/bridge"
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/search"
	"github.com/allocheck/allocheck/internal/wire"
)

// MaxInputBytes is the largest fuzzer's file that an Importer reads. go-fuzz and libFuzzer stop at 1 MiB,
// and Go's quoting makes four of that.
const MaxInputBytes = 16 << 20

// Imported is what an import did.
type Imported struct {
	Added, Duplicates int
	NoSteps           int      // inputs that made no step
	Unknown           int      // inputs of fuzz functions that are no built-in target's
	Special           []string // paths in a source folder that are no regular file
	Failures          []string // the accounts of inputs that broke a rule, one for each script
}

// A scriptText is a script to import, with the folder that it goes to.
type scriptText struct {
	File
	text []byte
}

// An input is a fuzzer's bytes, and the folder of their target.
type input struct {
	path, folder string
	data         []byte
}

// An Importer adds scripts and fuzzers' inputs to a corpus.
type Importer struct {
	done     Imported
	store    *store
	targets  Targets
	checkers map[string]*bridge.Checker
	scripts  []scriptText
	inputs   []input
	failures map[string]bool // the paths of those in done
}

// NewImporter reads the corpus at root and all that is under some sources, and changes nothing. A
// source that is a FIFO is read to its end.
func NewImporter(root string, sources []string, targets Targets) (*Importer, error) {
	s, err := openStore(root)
	if err != nil {
		return nil, err
	}
	m := &Importer{store: s, targets: targets, checkers: map[string]*bridge.Checker{}, failures: map[string]bool{}}
	for _, source := range sources {
		paths, special, err := list(source, s.info) // or a corpus inside its source would be copied into itself
		if err != nil {
			return nil, err
		}
		m.done.Special = append(m.done.Special, special...)
		for _, path := range paths {
			if err := m.read(source, path); err != nil {
				return nil, err
			}
		}
	}
	slices.SortStableFunc(m.scripts, func(a, b scriptText) int { return compareWorth(a.File, b.File) })
	return m, nil
}

// Import copies each script as it is. It runs each input, and keeps the steps that it made, shrunk if
// they break a rule. Beside an error it returns what it has done so far.
func (m *Importer) Import(ctx context.Context) (Imported, error) {
	for _, s := range m.scripts {
		if ctx.Err() != nil {
			return m.done, context.Cause(ctx)
		}
		if err := m.add(s.File, s.text); err != nil {
			return m.done, fmt.Errorf("%s: %w", s.Path, err)
		}
	}
	for _, in := range m.inputs {
		if err := m.importInput(ctx, in); err != nil {
			return m.done, fmt.Errorf("%s: %w", in.path, err)
		}
	}
	return m.done, nil
}

// isNotInput reports whether a file is one that fuzzers or `allocheck nightly` keep beside their inputs.
func isNotInput(path string) bool {
	return filepath.Base(filepath.Dir(path)) == "suppressions" ||
		slices.Contains([]string{"coverprofile", "sonarprofile"}, filepath.Base(path)) ||
		slices.Contains([]string{".output", ".quoted", ".log", ".html", ".md", ".xml", ".json", ".zip"}, filepath.Ext(path))
}

func (m *Importer) read(source, path string) error {
	if isNotInput(path) {
		return nil
	}
	folder, unknown := m.targets.targetOf(source, path)
	switch {
	case isScript(path):
		f, text, err := readFile(path, cmp.Or(folder, folderOf(source, path)))
		m.scripts = append(m.scripts, scriptText{f, text})
		return err
	case unknown:
		m.done.Unknown++
		return nil
	case folder == "":
		return fmt.Errorf("%s: nothing in its path says which target it is for: name one with --target", path)
	}
	data, err := readInput(path)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	m.inputs = append(m.inputs, input{path, folder, data})
	return nil
}

func readInput(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // it was only read
	data, err := io.ReadAll(io.LimitReader(f, MaxInputBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > MaxInputBytes:
		return nil, fmt.Errorf("it is over the limit of %d bytes for a fuzzer's input", MaxInputBytes)
	case wire.IsGoFile(data):
		return wire.FromGoFile(data)
	case bytes.HasPrefix(data, []byte("allocheck ")):
		return nil, fmt.Errorf("it looks like a script, so its name must end in %s", report.Extension)
	}
	return data, nil
}

func (m *Importer) importInput(ctx context.Context, in input) error {
	checker, err := m.checker(in.folder)
	if err != nil {
		return err
	}
	r, err := checker.PlayInput(ctx, in.data, 0, run.Options{Explain: true})
	switch {
	case err != nil:
		return err
	case ctx.Err() != nil: // the run was cut short
		return context.Cause(ctx)
	case r.Violation != nil:
		return m.importFailure(ctx, checker, in, r)
	case r.Given == 0:
		m.done.NoSteps++
		return nil
	}
	f := newFile("", in.folder, bridge.Given(r))
	f.Path = f.Digest + report.Extension
	return m.add(f, []byte(f.Script.String()))
}

func (m *Importer) importFailure(ctx context.Context, checker *bridge.Checker, in input, r run.Result) error {
	f, err := checker.Shrink(ctx, r)
	if err != nil {
		return err
	}
	// A person may have renamed it since it was first saved.
	saved, ok := m.store.files.standIn(newFile(report.FailureName(f.Rule, f.Script), in.folder, f.Script))
	path := saved.Path
	if !ok {
		saver := report.Saver{Dir: filepath.Join(m.store.root, in.folder)}
		if path, err = saver.Save(f); err != nil {
			return err
		}
	}
	if !m.failures[path] {
		m.failures[path] = true
		m.done.Failures = append(m.done.Failures, report.Failure(f, "from "+in.path, "saved as "+path))
	}
	return nil
}

func (m *Importer) add(f File, text []byte) error {
	added, err := m.store.add(f, text)
	if !added {
		m.done.Duplicates++
	} else if err == nil {
		m.done.Added++
	}
	return err
}

func (m *Importer) checker(target string) (checker *bridge.Checker, err error) {
	if m.checkers[target] == nil {
		m.checkers[target], err = bridge.NewChecker(m.targets.ByName[target], []handle.Option{}, search.Config{})
	}
	return m.checkers[target], err
}
