// Package corpusdir keeps a corpus of scripts in a folder, with a folder inside for each target.
//
// A script that was found is named by its digest. One under any other name was put there by a
// person or is a failure, and minimising never removes it. Files are only ever added whole or
// removed whole, so a kill at any point loses nothing.
package corpusdir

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
	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/script"
)

// A File is a script in a corpus.
type File struct {
	Path   string
	Folder string // relative to the corpus, with slashes; "." at the top
	Script script.Script
	Digest string // the same for all scripts with the same steps, however they are spelt
}

// generatedName matches the names that tools give: a digest, after the fuzz function's name in an export.
var generatedName = regexp.MustCompile(`^([0-9a-f]{16}|Fuzz\w*-[0-9a-f]{8})\.ops$`)

// Pinned reports whether a person or a failure named the file, so that minimising must keep it.
func (f *File) Pinned() bool { return !generatedName.MatchString(filepath.Base(f.Path)) }

func digest(s script.Script) string {
	sum := sha256.Sum256([]byte(s.Renumbered().String()))
	return hex.EncodeToString(sum[:8])
}

func isScript(path string) bool { return strings.EqualFold(filepath.Ext(path), report.Extension) }

// walk visits the files under root, or root itself if it is a file, in order of path. It leaves out
// hidden ones, which include those that a kill has left half written.
func walk(root string, visit func(path string) error) error {
	if info, err := os.Stat(root); err != nil {
		return err
	} else if !info.IsDir() {
		return visit(root)
	}
	return fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch hidden := name != "." && entry.Name()[0] == '.'; {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden, entry.IsDir():
			return nil
		}
		return visit(filepath.Join(root, name))
	})
}

// folderOf returns the folder of a file that walk has found under root.
func folderOf(root, path string) string {
	folder, err := filepath.Rel(root, filepath.Dir(path))
	if err != nil || root == path {
		return "."
	}
	return filepath.ToSlash(folder)
}

// Load reads every script under root.
func Load(root string) ([]File, error) {
	var files []File
	err := walk(root, func(path string) error {
		if !isScript(path) {
			return nil
		}
		s, err := script.ParseFile(path)
		files = append(files, File{Path: path, Folder: folderOf(root, path), Script: s, Digest: digest(s)})
		return err
	})
	return files, err
}

// A store adds scripts to a corpus, each at most once in a folder.
type store struct {
	root  string
	known map[[2]string]bool // by folder and digest
}

func openStore(root string) (*store, error) {
	files, err := Load(root)
	if info, statErr := os.Stat(root); errors.Is(statErr, fs.ErrNotExist) {
		err = nil
	} else if statErr == nil && !info.IsDir() {
		err = errors.New(root + " is not a folder")
	}
	s := &store{root: root, known: map[[2]string]bool{}}
	for _, f := range files {
		s.known[[2]string{f.Folder, f.Digest}] = true
	}
	return s, err
}

// add writes a script's text, under its digest if name is empty or taken. It reports false for a
// duplicate.
func (s *store) add(folder, name string, steps script.Script, text []byte) (bool, error) {
	key := [2]string{folder, digest(steps)}
	if s.known[key] {
		return false, nil
	}
	path := filepath.Join(s.root, folder, name)
	for suffix := key[1] + report.Extension; name == "" || exists(path); {
		if name != "" {
			name = strings.TrimSuffix(name, filepath.Ext(name)) + "-"
		}
		name += suffix
		path = filepath.Join(s.root, folder, name)
	}
	s.known[key] = true
	return true, atomicfile.Write(path, text)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Duplicates returns the files that repeat the steps of another in their folder. One of each set of equal
// scripts is left out of the list: a pinned one, if there is one.
func Duplicates(files []File) []File {
	ordered := slices.Clone(files)
	slices.SortStableFunc(ordered, func(a, b File) int {
		switch {
		case a.Pinned() == b.Pinned():
			return 0
		case a.Pinned():
			return -1
		}
		return 1
	})
	seen := map[[2]string]bool{}
	var redundant []File
	for _, f := range ordered {
		if isLink(f.Path) { // it would dangle without the file that it repeats
			continue
		}
		key := [2]string{f.Folder, f.Digest}
		if seen[key] {
			redundant = append(redundant, f)
		}
		seen[key] = true
	}
	return redundant
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

// Remove deletes files.
func Remove(files []File) error {
	for _, f := range files {
		if err := os.Remove(f.Path); err != nil {
			return err
		}
	}
	return nil
}
