package report

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/base/atomicfile"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

// Extension ends the name of a script's file.
const Extension = ".ops"

const savedRoot = "testdata/allocheck"

var unportable = regexp.MustCompile(`[^\pL\pN_.=+-]|^\.|\.$`)

// TestDir returns the folder that holds a test's saved scripts. A subtest has a folder inside it.
func TestDir(testName string) string {
	parts := []string{savedRoot}
	for part := range strings.SplitSeq(testName, "/") {
		parts = append(parts, unportable.ReplaceAllString(part, "_"))
	}
	return filepath.Join(parts...)
}

// TestPattern returns the value of `go test -run` that selects just the named test.
func TestPattern(testName string) string {
	levels := strings.Split(testName, "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	return strings.Join(levels, "/")
}

// Digest returns a few characters that tell scripts apart.
func Digest(s script.Script) string {
	sum := sha256.Sum256([]byte(s.String()))
	return hex.EncodeToString(sum[:4])
}

func pathOf(dir string, f *search.Failure) string {
	return filepath.Join(dir, string(f.Rule)+"-"+Digest(f.Script)+Extension)
}

// Save writes a failure's script into dir, and returns its path.
func Save(dir string, f *search.Failure) (string, error) {
	path := pathOf(dir, f)
	text := Annotated(f) + "# " + script.Comment(f.String()) + "\n"
	if warning := ReplayWarning(f); warning != "" {
		text += "# " + warning + "\n"
	}
	return path, atomicfile.Write(path, []byte(text))
}

// A Saver keeps one failure in a folder from the moment that it is found, so that a process which is
// killed while it shrinks loses nothing.
type Saver struct {
	Dir     string
	Test    string // the name of the Go test that replays Dir, if there is one
	asFound string // the path of the script as it was found, if this Saver made that file
}

// SaverOf returns the Saver for the folder that a Go test replays.
func SaverOf(test string) *Saver { return &Saver{Dir: TestDir(test), Test: test} }

// Found saves a failure that is still to be shrunk. It is for search.Config. Any error is left to Save.
func (s *Saver) Found(f *search.Failure) {
	if _, err := os.Lstat(pathOf(s.Dir, f)); errors.Is(err, fs.ErrNotExist) {
		if path, err := Save(s.Dir, f); err == nil {
			s.asFound = path
		}
	}
}

// Save puts the shrunk failure in the place of the one that was found, and returns its path.
func (s *Saver) Save(f *search.Failure) (string, error) {
	path, err := Save(s.Dir, f)
	if err == nil && s.asFound != "" && s.asFound != path {
		_ = os.Remove(s.asFound) // if it stays, it is only one more script that fails
	}
	return path, err
}

// Saved lists the scripts in dir, in order of name. A missing folder has none.
func Saved(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var paths []string
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && strings.EqualFold(filepath.Ext(name), Extension) && name[0] != '.' {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths, err
}

// SaveAndDescribe saves a failure with its page beside it, and returns its account with a Go test to
// paste. If saving fails, the account says so, and the failure is still reported.
func (s *Saver) SaveAndDescribe(f *search.Failure, origin ...string) string {
	path, err := s.Save(f)
	details := slices.Clone(origin)
	if err != nil {
		path, details = "", append(details, "not saved: "+err.Error())
	} else {
		details = append(details, "saved as "+filepath.ToSlash(path))
		details = append(details, s.savePage(path, f, details))
	}
	return Failure(f, details...) + "\n\nAs a Go test:\n\n" + GoTest(f, filepath.ToSlash(path)) + "\n"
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
