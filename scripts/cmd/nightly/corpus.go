package main

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/allocheck/allocheck/corpus"
	"github.com/allocheck/allocheck/internal/base/atomicfile"
	"github.com/allocheck/allocheck/internal/bridge"
	_ "github.com/allocheck/allocheck/internal/catalog" // the corpus has the steps of every built-in kind
	"github.com/allocheck/allocheck/internal/fuzzers"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/wire"
)

// The corpus has the layout and format of Go's fuzz cache: IMPORT/PATH/FuzzName/DIGEST. The engines
// of one name share a folder, and two corpora merge by copying. An engine works on a copy, and what
// it adds comes back a whole file at a time, so a kill loses no more than that job's finds.

const (
	corpusFolder = "corpus"
	// mostInputs bounds a function's folder. Coverage is noisy, so it would grow every night.
	mostInputs = 3000
)

func (n *night) folder(j job) string { return filepath.Join(n.corpus, j.pkg.ImportPath, j.function) }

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

// stage copies a job's corpus to where its engine looks.
func (n *night) stage(j job, dir string) error {
	files, err := readFiles(n.folder(j))
	if err != nil {
		return err
	}
	if j.engine != string(fuzzers.Native) {
		if files, err = bare(j, files); err != nil {
			return err
		}
	}
	return writeFiles(dir, files)
}

func writeFiles(dir string, files [][]byte) error {
	err := os.MkdirAll(dir, 0o777)
	for i := 0; i < len(files) && err == nil; i++ {
		err = os.WriteFile(filepath.Join(dir, wire.FileName(files[i])), files[i], 0o666)
	}
	return err
}

// bare returns the inputs for go-fuzz or libFuzzer: those of the files that hold one []byte, and
// where the package uses fuzz.Bytes, the seeds that fuzz.Native would have added by itself.
func bare(j job, files [][]byte) ([][]byte, error) {
	var inputs [][]byte
	for _, file := range files {
		if input, err := wire.FromGoFile(file); err == nil {
			inputs = append(inputs, input)
		}
	}
	if !j.pkg.Harness {
		return inputs, nil
	}
	for _, file := range corpus.All() {
		if bridge.FuzzName(file.Target) == j.function {
			s, err := script.Parse(file.Path, strings.NewReader(file.Text))
			if err != nil {
				return nil, err
			}
			inputs = append(inputs, wire.Encode(s))
		}
	}
	return append(inputs, wire.Openings()...), nil
}

// harvest keeps what an engine has added, and says how many inputs that is.
func (n *night) harvest(j job, dir string) (added int, err error) {
	files, err := readFiles(dir)
	for i := 0; i < len(files) && err == nil; i++ {
		file := files[i]
		if j.engine != string(fuzzers.Native) {
			file = wire.ToGoFile(file)
		}
		path := filepath.Join(n.folder(j), wire.FileName(file))
		if _, missing := os.Stat(path); missing != nil && wire.IsGoFile(file) {
			added, err = added+1, atomicfile.Write(path, file)
		}
	}
	return added, err
}

// walkFiles visits the files under root by their relative paths. A missing root has none.
func walkFiles(root string, visit func(path string, info fs.FileInfo) error) error {
	if _, err := os.Stat(root); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || isTemporary(entry.Name()) {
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

var inputName = regexp.MustCompile(`^[0-9a-f]{16}$`)

// trimCorpus drops the largest inputs of any function that has too many, and counts the rest.
func trimCorpus(root string) (count int, err error) {
	folders := map[string][]fs.FileInfo{}
	err = walkFiles(root, func(path string, info fs.FileInfo) error {
		if dir := filepath.Dir(path); strings.HasPrefix(filepath.Base(dir), "Fuzz") && inputName.MatchString(info.Name()) {
			folders[dir] = append(folders[dir], info)
		}
		return nil
	})
	for dir, files := range folders {
		slices.SortStableFunc(files, func(a, b fs.FileInfo) int { return cmp.Compare(a.Size(), b.Size()) })
		kept := min(len(files), mostInputs)
		for _, file := range files[kept:] {
			err = errors.Join(err, os.RemoveAll(filepath.Join(root, dir, file.Name())))
		}
		count += kept
	}
	return count, err
}
