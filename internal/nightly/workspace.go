package nightly

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/fuzzers"
)

// A workspace is where a job runs.
type workspace struct {
	root   string   // a scratch folder
	dir    string   // the stand-in for the package's folder
	before []string // the saved scripts that it began with
}

// inWorkspace calls work with a new workspace for a job, and then removes that.
func (s *shardRun) inWorkspace(j *job, work func(*workspace) error) (err error) {
	w := new(workspace)
	if w.root, err = os.MkdirTemp(s.scratch, "job"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(w.root)) }()
	if w.dir, err = mirrorPackage(j.pkg, filepath.Join(w.root, "module")); err != nil {
		return err
	}
	if w.before, err = savedScripts(w.dir); err != nil {
		return err
	}
	return work(w)
}

// mirrorPackage builds a stand-in for a package's folder, and returns its path. Relative paths lead to the
// same files as in the module, but what engines write under testdata goes to copies. So a failure
// leaves the module clean, and does not stop the next job at its first input.
func mirrorPackage(p *fuzzers.Package, root string) (string, error) {
	inside, err := filepath.Rel(p.Module.Dir, p.Dir)
	if err != nil {
		return "", err
	}
	from, to := p.Module.Dir, root
	for part := range strings.SplitSeq(filepath.Join(inside, "testdata"), string(filepath.Separator)) {
		if err := linkEntries(from, to, part); err != nil {
			return "", err
		}
		from, to = filepath.Join(from, part), filepath.Join(to, part)
	}
	written := []string{"allocheck", "fuzz", "rapid"}
	err = linkEntries(from, to, written...)
	for _, name := range written {
		if _, missing := os.Stat(filepath.Join(from, name)); missing == nil && err == nil {
			err = os.CopyFS(filepath.Join(to, name), os.DirFS(filepath.Join(from, name)))
		}
	}
	return filepath.Dir(to), err
}

// linkEntries makes the folder to, with a link to each entry of from but some.
func linkEntries(from, to string, except ...string) error {
	entries, err := readDir(from)
	if err == nil {
		err = os.MkdirAll(to, 0o777)
	}
	for _, entry := range entries {
		if err == nil && !slices.Contains(except, entry.Name()) {
			err = os.Symlink(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name()))
		}
	}
	return err
}
