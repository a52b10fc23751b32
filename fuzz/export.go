package fuzz

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/allocheck/allocheck/internal/base/atomicfile"
	"github.com/allocheck/allocheck/internal/bridge"
	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/wire"
)

// write exports the steps that an explained run was given, unless they are there already.
func (n *native) write(r run.Result) error {
	s := bridge.Given(r)
	path := filepath.Join(n.export, n.name+"-"+report.Digest(s)+report.Extension)
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	return atomicfile.Write(path, []byte(s.String()))
}

// exportStored exports what a session of fuzzing has kept. After a failure it keeps to Go's cache,
// which holds only inputs that passed: the others may kill this process too.
func (n *native) exportStored(seeds [][]byte, failed bool) error {
	inputs, err := readInputs(filepath.Join(testFlag("fuzzcachedir"), n.name))
	if err == nil && !failed {
		var checkedIn [][]byte
		checkedIn, err = readInputs(filepath.Join("testdata", "fuzz", n.name))
		inputs = append(append(inputs, checkedIn...), seeds...)
	}
	for i := 0; i < len(inputs) && err == nil; i++ {
		var r run.Result
		if r, err = paceOfProcess().play(context.Background(), n.checker, inputs[i], run.Options{Explain: true}); err == nil {
			err = n.write(r)
		}
	}
	return err
}

// readInputs reads a folder of `go test -fuzz`. A missing one is empty.
func readInputs(dir string) ([][]byte, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var inputs [][]byte
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if report.IsSpecial(path) {
			continue
		}
		data, err := os.ReadFile(path)
		if err == nil {
			data, err = wire.FromGoFile(data)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		inputs = append(inputs, data)
	}
	return inputs, nil
}
