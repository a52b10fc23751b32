package nightly

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/allocheck/allocheck/internal/base/atomicfile"
)

// A report is what one shard has done, or several.
type report struct {
	Shards   []string
	Results  []result
	Corpus   int // inputs
	Coverage profile
	Notes    []string
}

type status string

const (
	statusPassed  status = "passed"
	statusFailed  status = "failed"
	statusBroken  status = "could not be run"
	statusSkipped status = "skipped"
)

// A result is what came of a job.
type result struct {
	Package, Function, Engine string

	Status    status
	Note      string
	Seconds   float64
	Execs     int64 // inputs tried, or rounds of a test
	NewInputs int
	Checks    int // the calls of props.Check in a test
	Failures  []failure
}

func (r *report) count(s status) int {
	n := 0
	for _, result := range r.Results {
		if result.Status == s {
			n++
		}
	}
	return n
}

func (r *report) write(out string) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	junit, err := xml.MarshalIndent(r.junit(), "", "  ")
	if err != nil {
		return err
	}
	return errors.Join(
		atomicfile.Write(filepath.Join(out, reportFile), text),
		atomicfile.Write(filepath.Join(out, junitFile), fmt.Appendln([]byte(xml.Header), string(junit))),
		atomicfile.Write(filepath.Join(out, summaryFile), []byte(r.markdown())),
	)
}
