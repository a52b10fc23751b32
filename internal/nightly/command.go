// Package nightly spreads a budget of time over the fuzz functions and the Checks of the module in the
// current folder, and reports on them all.
//
// A shard takes its part of the jobs (plan.go), runs them in a copy of each package's folder (job.go
// for fuzzers, tests.go for tests), and keeps what shows each failure (failures.go). Reports of shards
// are joined (merge.go), and a summary lists each bug once (group.go).
package nightly

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

type options struct {
	budget        time.Duration
	shard, shards int
	out, corpus   string
	engines       []string
	enginesNamed  bool // the engines were named, so one that is missing is an error
	run           *regexp.Regexp
	procs         int
	cover         bool
	progress      io.Writer

	shardText, runText string // as given
	expected           int    // merge's --shards
}

// Command returns the command nightly, with its subcommand merge. Once it has printed a failure, it
// ends with the error found.
func Command(found error) *cobra.Command {
	o := new(options)
	running := func(work func(*cobra.Command, []string) (*report, error)) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, args []string) error {
			if err := o.resolve(cmd); err != nil {
				return err
			}
			r, err := work(cmd, args)
			if r != nil {
				err = errors.Join(err, r.write(o.out))
				fmt.Fprint(cmd.OutOrStdout(), r.markdown())
			}
			switch {
			case err != nil:
				return err
			case r.count(statusFailed) > 0:
				return found
			case r.count(statusBroken) > 0:
				return fmt.Errorf("%d of the jobs could not be run", r.count(statusBroken))
			}
			return nil
		}
	}
	cmd := &cobra.Command{
		Use:   "nightly [flags] [PACKAGE...]",
		Short: "Spread a budget over the Checks and fuzz functions of a module",
		Long: `The budget is spread over every fuzz function under each engine that suits it, and over the tests
that come to props.Check, rapidprop.Property or gopterprop.Property. The packages are ./... by default.
Builds and the measuring of coverage come on top. The comment //nightly:skip hides a function.

Exit status: 0 nothing found, 1 a failure found, 2 a wrong call or a job that could not be run.`,
		Args: cobra.ArbitraryArgs,
		RunE: running(func(cmd *cobra.Command, args []string) (*report, error) { return runShard(cmd.Context(), o, args) }),
	}
	mergeCmd := &cobra.Command{
		Use:   "merge [flags] FOLDER...",
		Short: "Join the reports and corpora of shards",
		Long: `Each folder is the --out of a shard, or holds several of those. A shard that left no report counts
as a job that could not be run. Of the flags of nightly, only --out and --corpus matter here.`,
		RunE: running(func(_ *cobra.Command, args []string) (*report, error) { return merge(o, args) }),
	}
	mergeCmd.Flags().IntVar(&o.expected, "shards", 0, "how many shards there were (default: what their reports say)")
	cmd.AddCommand(mergeCmd)

	flags := cmd.PersistentFlags()
	flags.DurationVar(&o.budget, "budget", 20*time.Minute, "how long this shard searches")
	flags.StringVar(&o.shardText, "shard", "1/1", "take part `I/N` of the jobs, from 1/N to N/N")
	flags.StringVar(&o.out, "out", filepath.Join("out", "nightly"), "the `FOLDER` for summary.md, junit.xml, report.json and failures/")
	flags.StringVar(&o.corpus, "corpus", "", "the `FOLDER` that keeps the corpus from night to night (default: corpus, inside --out)")
	flags.StringSliceVar(&o.engines, "engines", allEngines, "only these; by default one whose tools are missing is left out")
	flags.StringVar(&o.runText, "run", "", "only the functions that match this `REGEXP`")
	flags.IntVar(&o.procs, "procs", runtime.GOMAXPROCS(0), "workers of go test -fuzz and go-fuzz")
	flags.BoolVar(&o.cover, "cover", true, "measure the statements that the corpus reaches")
	return cmd
}

// resolve checks the flags, and fills in what follows from them.
func (o *options) resolve(cmd *cobra.Command) (err error) {
	o.enginesNamed, o.progress = cmd.Flags().Changed("engines"), cmd.ErrOrStderr()
	if o.shard, o.shards, err = parseShard(o.shardText); err != nil {
		return err
	}
	if o.run, err = regexp.Compile(o.runText); err != nil {
		return fmt.Errorf("--run: %w", err)
	}
	if o.budget <= 0 || o.procs <= 0 {
		return errors.New("--budget and --procs need values above 0")
	}
	if cmd.Flags().Changed("shards") && (o.expected < 1 || o.expected > maxShards) {
		return fmt.Errorf("--shards needs a value from 1 to %d, not %d", maxShards, o.expected)
	}
	for _, engine := range o.engines {
		if !slices.Contains(allEngines, engine) {
			return fmt.Errorf("there is no engine %q; they are %s", engine, strings.Join(allEngines, ", "))
		}
	}
	if o.out, err = filepath.Abs(o.out); err == nil {
		o.corpus, err = filepath.Abs(cmp.Or(o.corpus, filepath.Join(o.out, corpusFolder)))
	}
	return err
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
