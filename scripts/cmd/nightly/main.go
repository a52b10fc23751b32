// Command nightly fuzzes the module in the current folder for a while, with every engine that it
// has, and reports on the lot. Run it as scripts/nightly, or with `go run`.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"
)

const usage = `Usage:
  nightly [flags] [PACKAGE...]           fuzz the packages, by default ./...
  nightly merge [flags] SHARD_OUT...     join the reports and corpora of shards

The budget is spread over every fuzz function under each engine that suits it, and over the tests
beside them that call props.Check, rapidprop.Property or gopterprop.Property. Builds and the
measuring of coverage come on top. The comment //nightly:skip hides a function.

Exit status: 0 nothing found, 1 a failure found, 2 a wrong call or a job that could not be run.

Flags:
`

type options struct {
	budget         time.Duration
	shard, shards  int
	out, corpus    string
	engines        []string
	enginesNamed   bool // the engines were named, so one that is missing is an error
	run            *regexp.Regexp
	procs          int
	cover, merging bool
	args           []string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := execute(ctx, os.Args[1:])
	stop()
	os.Exit(status)
}

func execute(ctx context.Context, args []string) int {
	o, err := parseOptions(args)
	var r *report
	switch {
	case errors.Is(err, pflag.ErrHelp):
		return 0
	case err != nil:
	case o.merging:
		r, err = merge(o)
	default:
		r, err = fuzz(ctx, o)
	}
	if r != nil {
		err = errors.Join(err, r.write(o.out))
		fmt.Print(r.markdown())
	}
	switch {
	case err != nil:
		fmt.Fprintln(os.Stderr, "nightly:", err)
		return 2
	case r.count(statusFailed) > 0:
		return 1
	case r.count(statusBroken) > 0:
		return 2
	}
	return 0
}

func parseOptions(args []string) (*options, error) {
	o := new(options)
	flags := pflag.NewFlagSet("nightly", pflag.ContinueOnError)
	flags.Usage = func() { fmt.Print(usage + flags.FlagUsages()) }
	flags.DurationVar(&o.budget, "budget", 20*time.Minute, "how long this shard fuzzes")
	shard := flags.String("shard", "1/1", "take part `I/N` of the jobs, from 1/N to N/N")
	flags.StringVar(&o.out, "out", filepath.Join("out", "nightly"), "the `FOLDER` for summary.md, junit.xml, report.json and failures/")
	flags.StringVar(&o.corpus, "corpus", "", "the `FOLDER` that keeps the corpus from night to night (default: corpus, inside --out)")
	flags.StringSliceVar(&o.engines, "engines", allEngines, "only these; by default one whose tools are missing is left out")
	pattern := flags.String("run", "", "only the functions that match this `REGEXP`")
	flags.IntVar(&o.procs, "procs", runtime.GOMAXPROCS(0), "workers of go test -fuzz and go-fuzz")
	flags.BoolVar(&o.cover, "cover", true, "measure the statements that the corpus reaches")
	err := flags.Parse(args)
	if err != nil {
		return nil, err
	}
	o.args, o.enginesNamed = flags.Args(), flags.Changed("engines")
	if o.merging = len(o.args) > 0 && o.args[0] == "merge"; o.merging {
		o.args = o.args[1:]
	}
	if o.shard, o.shards, err = parseShard(*shard); err != nil {
		return nil, err
	}
	if o.run, err = regexp.Compile(*pattern); err != nil {
		return nil, fmt.Errorf("--run: %w", err)
	}
	if o.budget <= 0 || o.procs <= 0 {
		return nil, errors.New("--budget and --procs need values above 0")
	}
	for _, engine := range o.engines {
		if !slices.Contains(allEngines, engine) {
			return nil, fmt.Errorf("there is no engine %q; they are %s", engine, strings.Join(allEngines, ", "))
		}
	}
	if o.out, err = filepath.Abs(o.out); err == nil {
		o.corpus, err = filepath.Abs(cmp.Or(o.corpus, filepath.Join(o.out, corpusFolder)))
	}
	return o, err
}

func parseShard(text string) (shard, shards int, err error) {
	first, second, _ := strings.Cut(text, "/")
	shard, err = strconv.Atoi(first)
	if err == nil {
		shards, err = strconv.Atoi(second)
	}
	if err != nil || shard < 1 || shard > shards {
		return 0, 0, fmt.Errorf("--shard is I/N with I from 1 to N, such as 1/4, not %q", text)
	}
	return shard, shards, nil
}
