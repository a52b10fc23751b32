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

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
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

// FailureName returns the name of the file for a script that breaks a rule.
func FailureName(rule machine.Rule, s script.Script) string {
	return string(rule) + "-" + Digest(s) + Extension
}

var failureName = regexp.MustCompile(`^([a-z-]+)-[0-9a-f]{8}\.ops$`)

// RuleOfFile returns the rule in a file's name, or "" if that is none that FailureName gives.
func RuleOfFile(path string) machine.Rule {
	if match := failureName.FindStringSubmatch(filepath.Base(path)); match != nil {
		return machine.Rule(match[1])
	}
	return ""
}

// Saved lists the scripts in dir, in order of name. A missing folder has none.
func Saved(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var paths []string
	for _, entry := range entries {
		if name := entry.Name(); strings.EqualFold(filepath.Ext(name), Extension) && name[0] != '.' && !IsSpecial(filepath.Join(dir, name)) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths, err
}

// IsSpecial reports whether path is a folder, a FIFO or a device, or a link to one. Whoever reads the
// files of a folder passes over these, since to read a FIFO may never end.
func IsSpecial(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}
