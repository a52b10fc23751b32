// Package share divides a test's time among its calls of props.Check. The nightly run leaves a Plan in
// a folder, and names that in Variable. Each Check then records itself there, and takes its part.
package share

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// Variable is the environment variable that names the folder.
const Variable = "ALLOCHECK_NIGHTLY"

const (
	planFile   = "plan.json"
	checksFile = "checks.json"
	// leastBudget is what a Check gets however late it is.
	leastBudget = 10 * time.Millisecond
)

// A Check is one call of props.Check.
type Check struct {
	Test   string // or subtest
	Number int    // among the calls of that test, from 1
	Finite bool   // it is exhaustive or plays a trace, so another seed would add nothing
}

// A Plan is for one run of a test binary. The run and the binary may be of different releases, so a
// field keeps its meaning.
type Plan struct {
	List     bool // each Check records itself, and does nothing else
	Deadline time.Time
	Checks   int           // how many are expected, beside those of Skip
	Least    time.Duration // for each of them, even if those before it overran
	Skip     []Check       // these return at once, unrecorded
}

// Write puts the plan into an empty folder.
func (p *Plan) Write(dir string) error {
	text, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(filepath.Join(dir, planFile), text, 0o666), os.WriteFile(filepath.Join(dir, checksFile), nil, 0o666))
}

// Recorded returns the Checks that began under the plan in dir, in order.
func Recorded(dir string) ([]Check, error) {
	text, err := os.ReadFile(filepath.Join(dir, checksFile))
	var all []Check
	for records := json.NewDecoder(bytes.NewReader(text)); err == nil && records.More(); {
		var c Check
		err = records.Decode(&c)
		all = append(all, c)
	}
	return all, err
}

// A Counter counts the Checks of one process. The zero value is ready for use.
type Counter struct {
	mu    sync.Mutex
	calls map[string]int // by test
	begun int
}

// Begin records a test's next Check under the plan in dir, and returns its budget. With 0 it is not to run.
func (c *Counter) Begin(dir, test string, finite bool, now time.Time) (time.Duration, error) {
	var p Plan
	text, err := os.ReadFile(filepath.Join(dir, planFile))
	if err == nil {
		err = json.Unmarshal(text, &p)
	}
	if err != nil {
		return 0, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.calls == nil {
		c.calls = map[string]int{}
	}
	c.calls[test]++
	check := Check{test, c.calls[test], finite}
	if slices.Contains(p.Skip, check) {
		return 0, nil
	}
	if err := record(dir, check); err != nil || p.List {
		return 0, err
	}
	remaining := p.Checks - c.begun
	if c.begun++; remaining < 1 {
		remaining, p.Least = 1, 0 // nothing was set aside for it
	}
	return max(p.Deadline.Sub(now)/time.Duration(remaining), p.Least, leastBudget), nil
}

func record(dir string, c Check) error {
	f, err := os.OpenFile(filepath.Join(dir, checksFile), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(f).Encode(c), f.Close())
}
