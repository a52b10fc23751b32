package main

import (
	"errors"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/allocheck/allocheck/internal/corpusdir"
)

type minimiseFlags struct {
	remover
	target string
	limit  sizeFlag
}

func newMinimiseCommand() *cobra.Command {
	var f minimiseFlags
	cmd := &cobra.Command{
		Use:     "minimise CORPUS",
		Aliases: []string{"minimize"},
		Short:   "Remove the scripts that reach nothing that the others do not",
		Long: `Runs each script on its target, and keeps a few short ones that reach all that the whole lot
reach: each pair of steps and outcomes, each order of size, each level of the target's counters.
A program built with "go build -cover -covermode=atomic" goes by the blocks of code as well.

Only scripts that a tool has named, by their digest, are removed, and only if they have no comment
and no link leads to them. One that fails is kept, and the exit status is 1.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	addTargetFlag(cmd, &f.target, targetUsage)
	cmd.Flags().Var(&f.limit, "limit", "keep at most this `SIZE` for each target, such as 32KiB, even if less is reached; 0 is no limit")
	f.add(cmd)
	return cmd
}

func (f *minimiseFlags) run(cmd *cobra.Command, root string) error {
	targets, err := corpusTargets(f.target)
	if err != nil {
		return err
	}
	files, err := loadCorpus(cmd.Context(), root)
	if err != nil {
		return err
	}
	results, err := corpusdir.Minimise(cmd.Context(), root, files, targets, int(min(f.limit, math.MaxInt32)))
	if err != nil {
		return err
	}
	if len(results) == 0 {
		return errors.New("there is no script in " + root + " whose path names a built-in target: name one with --target")
	}
	return f.apply(cmd, results, len(files))
}

func (f *minimiseFlags) apply(cmd *cobra.Command, results []corpusdir.Minimised, files int) (found error) {
	out, measure := cmd.OutOrStdout(), "features"
	if corpusdir.Instrumented() {
		measure = "features, code coverage among them"
	}
	for _, r := range results {
		for _, file := range r.Redundant {
			if err := f.remove(cmd, file.Path, ""); err != nil {
				return err
			}
		}
		files -= len(r.Kept) + len(r.Redundant)
		fmt.Fprintf(out, "%s: %d of %d scripts reach %d of %d %s\n", r.Target, len(r.Kept), len(r.Kept)+len(r.Redundant), r.Covered, r.Features, measure)
		for _, path := range r.Failing {
			fmt.Fprintf(out, "FAILS: allocheck replay %s %s\n", r.Target, path)
			found = errFound
		}
	}
	if files > 0 {
		fmt.Fprintf(out, "left alone %d scripts that are no built-in target's\n", files)
	}
	return found
}
