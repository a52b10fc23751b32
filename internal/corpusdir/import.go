package corpusdir

import (
	"bytes"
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
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
	"github.com/allocheck/allocheck/internal/wire"
)

// MaxInputBytes is the largest fuzzer's file that Import reads. go-fuzz and libFuzzer stop at 1 MiB,
// and Go's quoting makes four of that.
const MaxInputBytes = 16 << 20

// Imported is what an import did.
type Imported struct {
	Added, Duplicates int
	NoSteps           int      // inputs that made no step
	Unknown           int      // inputs of fuzz functions that are no built-in target's
	Failures          []string // the accounts of inputs that broke a rule, one for each script
}

// An input is a file to import: a script, or else a fuzzer's bytes.
type input struct {
	path, folder string
	data         []byte
	script       *script.Script
}

// Import adds to the corpus at root the scripts and the fuzzers' inputs under some sources. It reads
// them all first, so a bad one changes nothing. A script is copied as it is. An input is run, and the
// steps that it made are kept, shrunk if they break a rule.
func Import(ctx context.Context, root string, sources []string, targets Targets) (Imported, error) {
	s, err := openStore(root)
	if err != nil {
		return Imported{}, err
	}
	m := &importer{store: s, targets: targets, checkers: map[string]*bridge.Checker{}}
	for _, source := range sources {
		if err := walk(source, func(path string) error { return m.read(source, path) }); err != nil {
			return Imported{}, err
		}
	}
	for _, in := range m.inputs {
		if err := m.importOne(ctx, in); err != nil {
			return m.Imported, fmt.Errorf("%s: %w", in.path, err)
		}
	}
	return m.Imported, nil
}

type importer struct {
	Imported
	store    *store
	targets  Targets
	checkers map[string]*bridge.Checker
	inputs   []input
}

// isNotInput reports whether a file is one that fuzzers or scripts/nightly keep beside their inputs.
func isNotInput(path string) bool {
	return filepath.Base(filepath.Dir(path)) == "suppressions" ||
		slices.Contains([]string{"coverprofile", "sonarprofile"}, filepath.Base(path)) ||
		slices.Contains([]string{".output", ".quoted", ".log", ".html", ".md", ".xml", ".json", ".zip"}, filepath.Ext(path))
}

func (m *importer) read(source, path string) error {
	if isNotInput(path) {
		return nil
	}
	folder, unknown := m.targets.targetOf(source, path)
	in := input{path: path, folder: folder}
	var err error
	switch {
	case isScript(path):
		if in.data, err = os.ReadFile(path); err != nil {
			return err
		}
		parsed, err := script.Parse(path, bytes.NewReader(in.data))
		if in.script = &parsed; folder == "" {
			in.folder = folderOf(source, path)
		}
		m.inputs = append(m.inputs, in)
		return err
	case unknown:
		m.Unknown++
		return nil
	case folder == "":
		return fmt.Errorf("%s: nothing in its path says which target it is for: name one with --target", path)
	}
	if in.data, err = readInput(path); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	m.inputs = append(m.inputs, in)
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

func (m *importer) importOne(ctx context.Context, in input) error {
	if in.script != nil {
		name := filepath.Base(in.path)
		if generatedName.MatchString(name) {
			name = ""
		}
		return m.count(m.store.add(in.folder, name, *in.script, in.data))
	}
	checker, err := m.checker(in.folder)
	if err != nil {
		return err
	}
	params, player := wire.Decode(in.data, checker.Spec)
	r, err := checker.Play(ctx, params, player, run.Options{Explain: true})
	switch {
	case err != nil:
		return err
	case ctx.Err() != nil: // the run was cut short
		return context.Cause(ctx)
	case r.Violation != nil:
		return m.importFailure(ctx, checker, in, r)
	case r.Given == 0:
		m.NoSteps++
		return nil
	}
	s := bridge.Given(r)
	return m.count(m.store.add(in.folder, "", s, []byte(s.String())))
}

func (m *importer) importFailure(ctx context.Context, checker *bridge.Checker, in input, r run.Result) error {
	f, err := checker.Shrink(ctx, r)
	if err != nil {
		return err
	}
	path, err := report.Save(filepath.Join(m.store.root, in.folder), f)
	if key := [2]string{"failure", path}; !m.store.known[key] {
		m.store.known[key] = true
		m.Failures = append(m.Failures, report.Failure(f, "from "+in.path, "saved as "+path))
	}
	return err
}

func (m *importer) count(added bool, err error) error {
	if !added {
		m.Duplicates++
	} else if err == nil {
		m.Added++
	}
	return err
}

func (m *importer) checker(target string) (checker *bridge.Checker, err error) {
	if m.checkers[target] == nil {
		m.checkers[target], err = bridge.NewChecker(m.targets.ByName[target], []handle.Option{}, search.Config{})
	}
	return m.checkers[target], err
}
