package nightly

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

// The corpus has the layout and format of Go's fuzz cache: IMPORT/PATH/FuzzName/DIGEST. All engines
// share a function's folder, and two corpora merge by copying. An engine works on a copy, and what
// it adds comes back a whole file at a time, so a kill loses no more than what that job had found.

const (
	corpusFolder = "corpus"
	// maxInputs bounds a function's folder. Coverage is noisy, so it would grow every night.
	maxInputs = 3000
)

func (s *shardRun) folder(j *job) string {
	return filepath.Join(s.corpus, j.pkg.ImportPath, j.function)
}

// copyCorpusIn copies a job's corpus to where its engine looks.
func (s *shardRun) copyCorpusIn(j *job, dir string) error {
	files, err := readFiles(s.folder(j))
	if err != nil {
		return err
	}
	if j.engine != string(fuzzers.Native) {
		if files, err = rawInputs(j, files); err != nil {
			return err
		}
	}
	return writeFiles(dir, files)
}

// rawInputs returns the inputs for go-fuzz or libFuzzer: those of the files that hold one []byte, and
// where the package uses fuzz.Bytes, the seeds that fuzz.Native would have added by itself.
func rawInputs(j *job, files [][]byte) ([][]byte, error) {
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
			seed, err := script.Parse(file.Path, strings.NewReader(file.Text))
			if err != nil {
				return nil, err
			}
			inputs = append(inputs, wire.Encode(seed))
		}
	}
	return append(inputs, fuzzers.Engine(j.engine).Seeds()...), nil
}

// copyCorpusOut adds to the corpus the inputs that an engine has found, and counts them.
func (s *shardRun) copyCorpusOut(j *job, dir string) (added int, err error) {
	files, err := readFiles(dir)
	for i := 0; i < len(files) && err == nil; i++ {
		file := files[i]
		if j.engine != string(fuzzers.Native) {
			file = wire.ToGoFile(file)
		}
		path := filepath.Join(s.folder(j), wire.FileName(file))
		if _, missing := os.Stat(path); missing != nil && wire.IsGoFile(file) {
			added, err = added+1, atomicfile.Write(path, file)
		}
	}
	return added, err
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
		kept := min(len(files), maxInputs)
		for _, file := range files[kept:] {
			err = errors.Join(err, os.RemoveAll(filepath.Join(root, dir, file.Name())))
		}
		count += kept
	}
	return count, err
}
