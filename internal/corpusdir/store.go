// Package corpusdir keeps a corpus of scripts in a folder, with a folder inside for each target.
//
// A script that was found is named by its digest. One under any other name, or with a comment, was put
// there by a person or is a failure. Minimising never removes it, and it is a needless duplicate only
// of a file that has all its comments too. Files are only ever added whole or removed whole, so a kill
// at any point loses nothing.
package corpusdir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/base/atomicfile"
	"github.com/allocheck/allocheck/internal/report"
)

func isScript(path string) bool { return strings.EqualFold(filepath.Ext(path), report.Extension) }

// list returns the files under root in order of path, or root itself if it is no folder. It leaves out
// hidden ones, which include those that a kill has left half written, and the inner folder except, which may
// be nil. What is no regular file and no link to one comes apart, since to read a FIFO may never end.
func list(root string, except fs.FileInfo) (regular, special []string, err error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}, nil, err
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		path := filepath.Join(root, name)
		info, err := os.Stat(path)
		switch hidden := entry.Name()[0] == '.'; {
		case entry.IsDir() && (hidden || os.SameFile(info, except)):
			return fs.SkipDir
		case entry.IsDir(), hidden:
		case err != nil || info.Mode().IsRegular(): // whoever needs the file meets the error again
			regular = append(regular, path)
		default:
			special = append(special, path)
		}
		return nil
	})
	return regular, special, err
}

// folderOf returns the folder of a file that list has found under root.
func folderOf(root, path string) string {
	folder, err := filepath.Rel(root, filepath.Dir(path))
	if err != nil || root == path {
		return "."
	}
	return filepath.ToSlash(folder)
}

// Load reads every script under root.
func Load(root string) ([]File, error) {
	paths, _, err := list(root, nil)
	if err != nil {
		return nil, err
	}
	var files []File
	for _, path := range paths {
		if !isScript(path) {
			continue
		}
		f, _, err := readFile(path, folderOf(root, path))
		if err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	return files, markLinks(files)
}

func markLinks(files []File) error {
	own := make([]fs.FileInfo, len(files))
	var targets []fs.FileInfo
	for i := range files {
		var err error
		if own[i], err = os.Lstat(files[i].Path); err != nil {
			return err
		}
		if files[i].link = own[i].Mode()&fs.ModeSymlink != 0; files[i].link {
			target, err := os.Stat(files[i].Path)
			if err != nil {
				return err
			}
			targets = append(targets, target)
		}
	}
	for i := range files {
		files[i].linkedTo = slices.ContainsFunc(targets, func(target fs.FileInfo) bool { return os.SameFile(own[i], target) })
	}
	return nil
}

// A store adds to a corpus the scripts that nothing in it stands for.
type store struct {
	root  string
	info  fs.FileInfo // of root; nil if it is yet to be made
	files index
}

func openStore(root string) (*store, error) {
	info, err := os.Stat(root)
	s := &store{root: root, info: info, files: index{}}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return s, nil
	case err == nil && !info.IsDir():
		return nil, errors.New(root + " is not a folder")
	}
	files, err := Load(root)
	for _, f := range files {
		s.files.add(f)
	}
	return s, err
}

// add writes a script's text into its folder, and reports false for a duplicate. It keeps a name that
// no tool gave, and adds the digest to one that is taken.
func (s *store) add(f File, text []byte) (bool, error) {
	if _, ok := s.files.standIn(f); ok {
		return false, nil
	}
	name := filepath.Base(f.Path)
	if f.namer() == byTool {
		name = f.Digest + report.Extension
	}
	for f.Path = filepath.Join(s.root, f.Folder, name); exists(f.Path); {
		f.Path = strings.TrimSuffix(f.Path, filepath.Ext(f.Path)) + "-" + f.Digest + report.Extension
	}
	s.files.add(f)
	return true, atomicfile.Write(f.Path, text)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
