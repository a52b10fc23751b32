package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/search"
)

func init() { commands = append(commands, newRunCommand) }

type runFlags struct {
	checkFlags
	budget       time.Duration
	shrinkBudget time.Duration
	seed         uint64
	maxOps       int64
	exhaustive   int
	parallel     int
	save         string
}

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [TARGET...]",
		Short: "Check targets against their promises (by default, every production one)",
		Example: `  allocheck run
  allocheck run treap bestfit --budget 1m
  allocheck run defect/realloc-overlap --html failure.html
  allocheck run --lib ./libmyalloc.so --prefix my_`,
		ValidArgsFunction: completeTargets,
		RunE:              f.run,
	}
	f.add(cmd)
	flags := cmd.Flags()
	flags.DurationVar(&f.budget, "budget", 10*time.Second, "how long to search, for all targets together")
	flags.DurationVar(&f.shrinkBudget, "shrink-budget", search.DefaultShrinkBudget, "how long to shrink each failure; 0 leaves it as found")
	flags.Uint64Var(&f.seed, "seed", 0, "the seed (default random)")
	flags.Int64Var(&f.maxOps, "max-ops", 0, "make `N` steps on each target, however long that takes unless --budget is given")
	flags.IntVar(&f.exhaustive, "exhaustive", 0, "run every script of up to `N` steps, in place of sampling")
	flags.IntVar(&f.parallel, "parallel", runtime.GOMAXPROCS(0), "how many instances to check at once")
	flags.StringVar(&f.save, "save", "", "save the script of each failure in the folder `DIR`")
	return cmd
}

func (f *runFlags) config(given func(flag string) bool) (search.Config, error) {
	c, err := f.checkFlags.config()
	c.Seed, c.Budget, c.ShrinkBudget = f.seed, f.budget, f.shrinkBudget
	c.MaxOps, c.Exhaustive, c.Parallel = f.maxOps, f.exhaustive, f.parallel
	err = errors.Join(err, needPositive("budget", f.budget), needPositive("parallel", f.parallel))
	if given("max-ops") {
		err = errors.Join(err, needPositive("max-ops", f.maxOps))
	}
	if given("exhaustive") {
		err = errors.Join(err, needPositive("exhaustive", f.exhaustive))
	}
	if f.shrinkBudget == 0 {
		c.ShrinkBudget = -1
	} else {
		err = errors.Join(err, needPositive("shrink-budget", f.shrinkBudget))
	}
	if !given("seed") {
		c.Seed = uint64(rand.Uint32()) // short enough to type
	}
	if !given("budget") && (c.MaxOps > 0 || c.Exhaustive > 0) {
		c.Budget = 0
	}
	return c, err
}

func (f *runFlags) run(cmd *cobra.Command, names []string) error {
	c, err := f.config(cmd.Flags().Changed)
	if err != nil {
		return err
	}
	if f.page, err = newOutput(cmd, "html", f.html, f.library.paths...); err != nil {
		return err
	}
	subjects, err := f.resolve(names)
	if err != nil {
		return err
	}
	outcomes, err := f.searchSubjects(cmd, subjects, c)
	if len(outcomes) == 0 && err != nil {
		return err
	}
	return f.printResults(cmd, outcomes, err)
}

// searchSubjects checks the subjects in turn, each on every core and for its share of the budget. It
// returns the outcomes that it has, also beside an error.
func (f *runFlags) searchSubjects(cmd *cobra.Command, subjects []subject, c search.Config) (outcomes []outcome, saveErr error) {
	ctx, left := cmd.Context(), c.Budget
	progress := startProgress(cmd.ErrOrStderr(), "steps")
	defer progress.stop()
	c.Progress = progress.add
	// With a worker on every thread, the goroutines of a race would wait for one and never collide.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), 2*min(c.Parallel, runtime.NumCPU()))))

	for i, s := range subjects {
		progress.begin(fmt.Sprintf("%s (%d of %d)", s.name, i+1, len(subjects)))
		if c.Budget > 0 {
			c.Budget = max(left/time.Duration(len(subjects)-i), 1)
		}
		saver := report.Saver{Dir: f.save}
		if f.save != "" {
			c.Found = func(found *search.Failure) {
				s.addSettings(found, &c)
				saver.Found(found)
			}
		}
		r, err := search.Search(ctx, s.target, s.configure(c))
		if err != nil && r.Failure == nil && ctx.Err() == nil {
			return outcomes, errors.Join(saveErr, fmt.Errorf("%s: %w", s.name, err))
		}
		outcomes = append(outcomes, s.outcome(r, &c, fmt.Sprint("seed ", c.Seed)))
		saveErr = errors.Join(saveErr, saveFailure(&saver, &outcomes[i]))
		if ctx.Err() != nil {
			progress.stop()
			fmt.Fprintf(cmd.ErrOrStderr(), "interrupted in target %d of %d\n", i+1, len(subjects))
			break
		}
		left -= min(r.Elapsed, c.Budget)
	}
	return outcomes, saveErr
}

func saveFailure(saver *report.Saver, o *outcome) error {
	if saver.Dir == "" || o.Failure == nil {
		return nil
	}
	path, err := saver.Save(o.Failure)
	if err != nil {
		return fmt.Errorf("--save: %w", err)
	}
	o.origin, o.file = append(o.origin, "saved as "+path), path
	return nil
}
