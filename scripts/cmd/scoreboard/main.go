// Command scoreboard measures how well each engine finds each known defect, and prints Markdown.
// Run it as scripts/scoreboard.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/pflag"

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
	string(fuzzers.Native), string(fuzzers.GoFuzz), string(fuzzers.LibFuzzer), enginePlain, engineInterleave,
}

type options struct {
	seeds, shrinks int
	defects        string
	engines        []string
	limit, budget  time.Duration
	deep           bool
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
	pflag.BoolVar(&o.deep, "deep", false, "try only the deep defects, each seed with other thresholds and the default engine for 5 s; with --engines, those of seed 1 like any other defect")
	pflag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := printBoard(ctx, &o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "scoreboard:", err)
		os.Exit(2)
	}
}

func printBoard(ctx context.Context, o *options) error {
	if o.deep && !pflag.CommandLine.Changed("engines") {
		return printDeepTable(ctx, o)
	}
	interleaves := slices.Contains(o.engines, engineInterleave)
	o.engines = slices.DeleteFunc(slices.Clone(o.engines), func(engine string) bool { return engine == engineInterleave })
	b, err := newBoard(o)
	if err != nil {
		return err
	}
	if len(o.engines) > 0 && len(b.rows) > 0 {
		err = b.print(ctx)
	}
	if interleaves && err == nil && ctx.Err() == nil {
		var table string
		table, err = interleaveTable(ctx, o)
		fmt.Print("\n", table)
	}
	return err
}

func (b *board) print(ctx context.Context) (err error) {
	if b.scratch, err = os.MkdirTemp("", "scoreboard"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.scratch)) }()
	if err = b.build(ctx); err == nil {
		err = b.runTries(ctx)
	}
	if err == nil {
		fmt.Print(b.markdown())
	}
	return err
}
