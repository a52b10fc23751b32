package nightly

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/internal/base/atomicfile"
	reports "github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/wire"
)

// readDir lists a folder without its hidden, half-written files. A missing one is empty.
func readDir(dir string) ([]os.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return slices.DeleteFunc(entries, func(e os.DirEntry) bool { return isTemporary(e.Name()) }), err
}

func isTemporary(name string) bool { return name[0] == '.' && strings.HasSuffix(name, ".tmp") }

func readFiles(dir string) ([][]byte, error) {
	entries, err := readDir(dir)
	var files [][]byte
	for _, entry := range entries {
		if entry.Type().IsRegular() && err == nil {
			var file []byte
			file, err = os.ReadFile(filepath.Join(dir, entry.Name()))
			files = append(files, file)
		}
	}
	return files, err
}

func writeFiles(dir string, files [][]byte) error {
	err := os.MkdirAll(dir, 0o777)
	for i := 0; i < len(files) && err == nil; i++ {
		err = os.WriteFile(filepath.Join(dir, wire.FileName(files[i])), files[i], 0o666)
	}
	return err
}

// walkFiles visits the files under root by their relative paths. A missing root has none.
func walkFiles(root string, visit func(path string, info fs.FileInfo) error) error {
	if _, err := os.Stat(root); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || isTemporary(entry.Name()) || reports.IsSpecial(filepath.Join(root, path)) {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return visit(filepath.FromSlash(path), info)
	})
}

// copyTree adds to one folder the files of another that it lacks.
func copyTree(from, to string) error {
	return walkFiles(from, func(path string, _ fs.FileInfo) error {
		if _, err := os.Stat(filepath.Join(to, path)); err == nil {
			return nil
		}
		return copyFile(filepath.Join(from, path), filepath.Join(to, path))
	})
}

func copyFile(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return atomicfile.Write(to, data)
}
