package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/allocheck/allocheck/internal/defect"
	"github.com/allocheck/allocheck/internal/fuzzers"
)

// A board has a row of cells for each defect.
type board struct {
	*options
	rows     [][]*cell
	scratch  string
	programs map[string]*fuzzers.Program
}

// A cell is one engine's tries on one defect.
type cell struct {
	defect  defect.Defect
	engine  string
	tries   []result
	elapsed time.Duration
}

func newBoard(o *options) (*board, error) {
	pattern, err := regexp.Compile(o.defects)
	if err != nil {
		return nil, fmt.Errorf("--defects: %w", err)
	}
	if o.seeds < 1 || o.limit <= 0 || pflag.NArg() > 0 {
		return nil, errors.New("--seeds and --cap need values above 0, and there are no arguments but flags")
	}
	for _, engine := range o.engines {
		if !slices.Contains(allEngines, engine) {
			return nil, fmt.Errorf("there is no engine %q; they are %v", engine, allEngines)
		}
	}
	b := &board{options: o, programs: map[string]*fuzzers.Program{}}
	for _, d := range defect.All() {
		// Every engine here lets goroutines run free, so it finds a narrow race only by luck. Deep defects have their own table.
		if !d.Narrow && d.Deep == o.deep && pattern.MatchString("defect/"+d.Name) {
			var row []*cell
			for _, engine := range o.engines {
				row = append(row, &cell{defect: d, engine: engine})
			}
			b.rows = append(b.rows, row)
		}
	}
	if !slices.ContainsFunc(defect.All(), func(d defect.Defect) bool { return pattern.MatchString("defect/" + d.Name) }) {
		return nil, fmt.Errorf("no defect matches %q", o.defects)
	}
	return b, nil
}

// applicable reports whether the engine can be tried on the defect. Only the default engine can
// isolate a target. The plain test knows only allocators and queues, and not all of their rules.
func (c *cell) applicable() bool {
	if c.engine == enginePlain {
		return !c.defect.Fatal && plainTest(c.defect) != nil && hiddenBy(c.defect) == ""
	}
	return c.engine == engineDefault || !c.defect.Fatal
}

func (b *board) build(ctx context.Context) error {
	for _, engine := range []fuzzers.Engine{fuzzers.Native, fuzzers.GoFuzz, fuzzers.LibFuzzer} {
		if !slices.Contains(b.engines, string(engine)) {
			continue
		}
		fmt.Fprintln(os.Stderr, "building for", engine)
		packages, err := fuzzers.Discover(ctx, "github.com/allocheck/allocheck/fuzz/targets")
		if err != nil {
			return err
		}
		packages[0].Bare = []string{fuzzFunction}
		if b.programs[string(engine)], err = fuzzers.Build(ctx, engine, packages[0], b.scratch); err != nil {
			return err
		}
	}
	return nil
}

// runTries first makes the tries that the budget does not limit: one for each cell, and all of the default
// engine's. Then it gives each try to the cell that has had least time. An interrupt ends it early.
func (b *board) runTries(ctx context.Context) error {
	start := time.Now()
	cells := slices.DeleteFunc(slices.Concat(b.rows...), func(c *cell) bool { return !c.applicable() })
	for _, c := range cells {
		for ctx.Err() == nil && (len(c.tries) == 0 || c.engine == engineDefault && len(c.tries) < b.seeds) {
			if err := b.try(ctx, c); err != nil {
				return err
			}
		}
		fmt.Fprintf(os.Stderr, "%5.0f s  %s, %s: %s\n", time.Since(start).Seconds(), c.defect.Name, c.engine, c.summary())
	}
	for ctx.Err() == nil && time.Since(start) < b.budget {
		if cells = slices.DeleteFunc(cells, func(c *cell) bool { return len(c.tries) == b.seeds }); len(cells) == 0 {
			break
		}
		if err := b.try(ctx, slices.MinFunc(cells, func(a, b *cell) int { return int((a.elapsed - b.elapsed).Milliseconds()) })); err != nil {
			return err
		}
	}
	return nil
}
