// Command scoreboard measures how well each engine finds each known defect, and prints Markdown.
// Run it as scripts/scoreboard.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/allocheck/allocheck/internal/defect"
	"github.com/allocheck/allocheck/internal/fuzzers"
)

// The engines that run in this program. Package fuzzers names the others.
const (
	engineDefault = "default"
	engineRapid   = "rapid"
	engineGopter  = "gopter"
	enginePlain   = "plain-rapid"
)

var allEngines = []string{
	engineDefault, engineRapid, engineGopter,
	string(fuzzers.Native), string(fuzzers.GoFuzz), string(fuzzers.LibFuzzer), enginePlain,
}

type options struct {
	seeds, shrinks int
	defects        string
	engines        []string
	limit, budget  time.Duration
}

func main() {
	if request := os.Getenv(tryVariable); request != "" {
		serveTry(request)
	}
	var o options
	pflag.IntVar(&o.seeds, "seeds", 20, "tries of each engine on each defect")
	pflag.IntVar(&o.shrinks, "shrinks", 2, "how many of its finds of each defect an engine shrinks, at least")
	pflag.StringVar(&o.defects, "defects", "", "only the defects that match this `REGEXP`")
	pflag.StringSliceVar(&o.engines, "engines", allEngines, "only these engines")
	pflag.DurationVar(&o.limit, "cap", time.Second, "CPU time after which a try has failed; a fuzzer gets twice that by the clock")
	pflag.DurationVar(&o.budget, "budget", 45*time.Minute, "for all tries; the default engine makes all of its own, and the others at least one")
	pflag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := printBoard(ctx, &o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "scoreboard:", err)
		os.Exit(2)
	}
}

func printBoard(ctx context.Context, o *options) (err error) {
	b, err := newBoard(o)
	if err != nil {
		return err
	}
	if b.scratch, err = os.MkdirTemp("", "scoreboard"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.scratch)) }()
	if err = b.build(ctx); err == nil {
		err = b.play(ctx)
	}
	if err == nil {
		fmt.Print(b.markdown())
	}
	return err
}

// A board has a row of cells for each defect.
type board struct {
	*options
	rows     [][]*cell
	scratch  string
	programs map[string]*fuzzers.Program
}

// A cell is one engine's tries on one defect.
type cell struct {
	defect defect.Defect
	engine string
	tries  []result
	spent  time.Duration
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
		if pattern.MatchString("defect/" + d.Name) {
			var row []*cell
			for _, engine := range o.engines {
				row = append(row, &cell{defect: d, engine: engine})
			}
			b.rows = append(b.rows, row)
		}
	}
	if len(b.rows) == 0 {
		return nil, fmt.Errorf("no defect matches %q", o.defects)
	}
	return b, nil
}

// playable reports whether the engine can be aimed at the defect. Only the default engine can
// isolate a target. The plain test knows only allocators and queues, and not all of their rules.
func (c *cell) playable() bool {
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
		packages[0].Bare = []string{namedEntry}
		if b.programs[string(engine)], err = fuzzers.Build(ctx, engine, packages[0], b.scratch); err != nil {
			return err
		}
	}
	return nil
}

// play makes the tries that are owed, and then gives the next to whichever cell has had least time.
// An interrupt ends it with what it has.
func (b *board) play(ctx context.Context) error {
	start := time.Now()
	cells := slices.DeleteFunc(slices.Concat(b.rows...), func(c *cell) bool { return !c.playable() })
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
		if err := b.try(ctx, slices.MinFunc(cells, func(a, b *cell) int { return int((a.spent - b.spent).Milliseconds()) })); err != nil {
			return err
		}
	}
	return nil
}
