package report

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/base/atomicfile"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

// A Saver keeps one failure in a folder from the moment that it is found, so that a process which is
// killed while it shrinks loses nothing.
type Saver struct {
	Dir  string
	Test string // the name of the Go test that replays Dir, if there is one

	made string // the file that this Saver has written
}

// SaverOf returns the Saver for the folder that a Go test replays.
func SaverOf(test string) *Saver { return &Saver{Dir: TestDir(test), Test: test} }

// Found saves a failure that is still to be shrunk. It is for search.Config.
func (s *Saver) Found(f *search.Failure) {
	_, _ = s.Save(f) // Save reports the error when the failure has been shrunk
}

// Save writes a failure's script in the place of any that it has written before, and returns its path.
// It overwrites no other file, since a person may have edited that.
func (s *Saver) Save(f *search.Failure) (string, error) {
	path, exists := s.pathFor(f)
	if !exists {
		text := Annotated(f) + "# " + script.Comment(f.String()) + "\n"
		if warning := ReplayWarning(f); warning != "" {
			text += "# " + warning + "\n"
		}
		if err := atomicfile.Write(path, []byte(text)); err != nil {
			return path, err
		}
	}
	if s.made != "" && s.made != path {
		_ = os.Remove(s.made) // if it stays, it is only one more script that fails
	}
	if s.made = ""; !exists {
		s.made = path
	}
	return path, nil
}

// pathFor returns where a failure belongs, and whether somebody else has put its script there.
func (s *Saver) pathFor(f *search.Failure) (path string, exists bool) {
	path = filepath.Join(s.Dir, FailureName(f.Rule, f.Script))
	stem := strings.TrimSuffix(path, Extension)
	for n := 2; ; n++ {
		if _, err := os.Lstat(path); err != nil || path == s.made {
			return path, false
		}
		if !IsSpecial(path) {
			if there, err := script.ParseFile(path); err == nil && there.String() == f.Script.String() {
				return path, true
			}
		}
		path = fmt.Sprint(stem, "-", n, Extension)
	}
}

// SaveAndDescribe saves a failure with its page beside it, and returns its account with a Go test to
// paste, and its Code. If saving fails, the account says so, and the failure is still reported.
func (s *Saver) SaveAndDescribe(f *search.Failure, origin ...string) string {
	path, err := s.Save(f)
	details := slices.Clone(origin)
	if err != nil {
		path, details = "", append(details, "not saved: "+err.Error())
	} else {
		details = append(details, "saved as "+filepath.ToSlash(path))
		details = append(details, s.savePage(path, f, details))
	}
	if f.Script.Interleaved() { // Replay has no scheduler
		return Failure(f, details...) + "\n\nKeep the saved script as a regression test: this Check replays it first.\n"
	}
	return Failure(f, details...) + "\n\nAs a Go test:\n\n" + GoTest(f, filepath.ToSlash(path)) + "\n" + Code(f)
}

// savePage writes the page of a failure beside its script, and says what came of that.
func (s *Saver) savePage(path string, f *search.Failure, origin []string) string {
	name := strings.TrimPrefix(filepath.ToSlash(filepath.Dir(path)), savedRoot+"/")
	checked := Checked{Name: name, Report: search.Report{Failure: f}, Origin: origin}
	if s.Test != "" {
		checked.Replay = Replay{Command: ShellCommand("go", "test", "-run", TestPattern(s.Test)), File: filepath.ToSlash(path), Saved: true}
	}
	path = strings.TrimSuffix(path, Extension) + ".html"
	if err := WritePage(path, checked); err != nil {
		return "not drawn: " + err.Error()
	}
	return "drawn in " + filepath.Base(path)
}
