package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/allocheck/allocheck/internal/defect"
	"github.com/allocheck/allocheck/props"
)

const (
	deepBudget  = 5 * time.Second
	deepPackage = "./internal/defect/deep"
	thisPackage = "./scripts/cmd/scoreboard"
)

// A deepResult is what came of a try on a deep defect.
type deepResult struct {
	Found bool
	Time  time.Duration // by the clock, up to the find
	Lines int           // steps of the script after shrinking; 0 if it was not shrunk
	Rule  props.Rule
}

// A deepRow is the tries on one deep defect.
type deepRow struct {
	defect defect.Defect
	tries  int
	times  []time.Duration // of the finds
	lines  []int           // of those that were shrunk
}

// printDeepTable builds the defects anew for each seed, so that no search can be fitted to their thresholds.
// After an interrupt it prints the tries made so far.
func printDeepTable(ctx context.Context, o *options) (err error) {
	rows, err := deepRows(o)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "scoreboard")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	for seed := 1; seed <= o.seeds && err == nil; seed++ {
		err = trySeed(ctx, o, rows, seed, scratch)
	}
	if err != nil && ctx.Err() == nil {
		return err
	}
	fmt.Print(deepMarkdown(rows))
	return nil
}

func deepRows(o *options) (rows []*deepRow, _ error) {
	pattern, err := regexp.Compile(o.defects)
	if err != nil {
		return nil, fmt.Errorf("--defects: %w", err)
	}
	if o.seeds < 1 || o.seeds > 1000 {
		return nil, errors.New("with --deep, --seeds is from 1 to 1000")
	}
	for _, d := range defect.All() {
		if d.Deep && pattern.MatchString("defect/"+d.Name) {
			rows = append(rows, &deepRow{defect: d})
		}
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("no deep defect matches %q", o.defects)
	}
	return rows, nil
}

// trySeed gives counters only to the defects that need them, since most users test without.
func trySeed(ctx context.Context, o *options, rows []*deepRow, seed int, scratch string) (err error) {
	binaries := map[bool]string{}
	for _, row := range rows {
		covered := row.defect.NeedsCoverage
		if binaries[covered] == "" {
			if binaries[covered], err = buildDeep(ctx, seed, covered, scratch); err != nil {
				return err
			}
		}
		r, err := tryDeep(ctx, binaries[covered], request{Defect: row.defect.Name, Seed: uint64(seed), Limit: deepBudget, Shrink: len(row.times) < o.shrinks})
		if err != nil {
			return fmt.Errorf("%s, seed %d: %w", row.defect.Name, seed, err)
		}
		fmt.Fprintf(os.Stderr, "seed %d, %s: %+v\n", seed, row.defect.Name, r)
		if r.Found && !slices.Contains(row.defect.Rules, r.Rule) {
			fmt.Fprintln(os.Stderr, "that rule is not among", row.defect.Rules)
		}
		row.add(r)
	}
	return nil
}

// buildDeep builds this package's tests, since only a test has the virtual clock and can read its own coverage.
func buildDeep(ctx context.Context, seed int, covered bool, scratch string) (binary string, _ error) {
	source, overlay := filepath.Join(scratch, "seed.go"), filepath.Join(scratch, "overlay.json")
	replace, err := json.Marshal(map[string]map[string]string{"Replace": {deepPackage + "/seed/seed.go": source}})
	if err = errors.Join(err, os.WriteFile(overlay, replace, 0o666), os.WriteFile(source, fmt.Appendln(nil, "package seed; const Value =", seed), 0o666)); err != nil {
		return "", err
	}
	binary = filepath.Join(scratch, fmt.Sprint("covered-", covered, ".test.exe"))
	args := []string{"test", "-c", "-vet=off", "-o", binary, "-overlay", overlay}
	if covered {
		args = append(args, "-coverpkg", deepPackage)
	}
	if out, err := exec.CommandContext(ctx, "go", append(args, thisPackage)...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building with seed %d: %w\n%s", seed, err, out)
	}
	return binary, nil
}

// tryDeep makes each try in a process of its own, which has no coverage from earlier ones.
func tryDeep(ctx context.Context, binary string, req request) (r deepResult, _ error) {
	text, err := json.Marshal(req)
	if err != nil {
		return r, err
	}
	out, err := exec.CommandContext(ctx, binary, "-test.run=^TestDeepTry$", "-test.timeout=5m", "-try="+string(text)).CombinedOutput()
	_, answer, answered := strings.Cut(string(out), resultPrefix)
	if err != nil || !answered {
		return r, errors.Join(err, errors.New(string(out)))
	}
	return r, json.NewDecoder(strings.NewReader(answer)).Decode(&r)
}

func (row *deepRow) add(r deepResult) {
	row.tries++
	if r.Found {
		row.times = append(row.times, r.Time)
	}
	if r.Lines > 0 {
		row.lines = append(row.lines, r.Lines)
	}
}

func deepMarkdown(rows []*deepRow) string {
	var text strings.Builder
	text.WriteString("| Deep defect | Found | Time to the find, median | and worst | Lines after shrinking, median | and worst |\n")
	text.WriteString("| --- | --- | --- | --- | --- | --- |\n")
	for _, row := range rows {
		times, lines := "- | -", "- | -"
		if len(row.times) > 0 {
			times = milliseconds(median(row.times)) + " | " + milliseconds(slices.Max(row.times))
		}
		if len(row.lines) > 0 {
			lines = fmt.Sprint(median(row.lines), " | ", slices.Max(row.lines))
		}
		fmt.Fprintf(&text, "| %s | %d/%d | %s | %s |\n", row.defect.Name, len(row.times), row.tries, times, lines)
	}
	fmt.Fprintf(&text, "\nThe default engine has %v by the clock for a try. Its seed also chooses the thresholds.\n", deepBudget)
	return text.String()
}
