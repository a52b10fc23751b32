package report

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/allocheck/allocheck/internal/atomicfile"
	"github.com/allocheck/allocheck/internal/engine"
	"github.com/allocheck/allocheck/internal/script"
)

// Extension ends the name of a script's file.
const Extension = ".ops"

var unportable = regexp.MustCompile(`[^\pL\pN_.=+-]|^\.|\.$`)

// TestDir returns the folder that holds a test's saved scripts. A subtest has a folder inside it.
func TestDir(testName string) string {
	parts := []string{"testdata", "allocheck"}
	for part := range strings.SplitSeq(testName, "/") {
		parts = append(parts, unportable.ReplaceAllString(part, "_"))
	}
	return filepath.Join(parts...)
}

// Digest returns a few characters that tell scripts apart.
func Digest(s script.Script) string {
	sum := sha256.Sum256([]byte(s.String()))
	return hex.EncodeToString(sum[:4])
}

// Save writes a failure's script into dir, and returns its path.
func Save(dir string, f *engine.Failure) (string, error) {
	path := filepath.Join(dir, string(f.Rule)+"-"+Digest(f.Script)+Extension)
	text := Annotated(f) + "# " + script.Comment(f.String()) + "\n"
	if doubt := Doubt(f); doubt != "" {
		text += "# " + doubt + "\n"
	}
	return path, atomicfile.Write(path, []byte(text))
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

// SaveAndTell saves a failure in dir, and returns its account with a Go test to paste. A folder
// that cannot be written to is part of the account, and no reason to lose the finding.
func SaveAndTell(dir string, f *engine.Failure, origin ...string) string {
	path, err := Save(dir, f)
	if err != nil {
		path, origin = "", append(origin, "not saved: "+err.Error())
	} else {
		origin = append(origin, "saved as "+filepath.ToSlash(path))
	}
	return Failure(f, origin...) + "\n\nAs a Go test:\n\n" + GoTest(f, filepath.ToSlash(path)) + "\n"
}
