package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/allocheck/allocheck/internal/catalog"
	"github.com/allocheck/allocheck/internal/corpusdir"
	"github.com/allocheck/allocheck/internal/machine"
)

func init() { commands = append(commands, newCorpusCommand) }

func newCorpusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "corpus",
		Short: "Keep a corpus of scripts: import, merge, dedupe, minimise, export",
		Long: `A corpus is a folder of scripts, with a folder inside for each target. Files are only added
whole or removed whole, so a kill at any point loses nothing.

Fuzzers' inputs can be read only for built-in targets. For your own, run the fuzz function with
ALLOCHECK_EXPORT=FOLDER, which writes them as scripts.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cmd.PrintErr(cmd.UsageString())
			return errors.New("name a corpus command")
		},
	}
	cmd.AddCommand(
		newImportCommand("import", "Add scripts, and the inputs of go test -fuzz, go-fuzz and libFuzzer"),
		newImportCommand("merge", "Add the corpora of shards; the same as import"),
		newDedupeCommand(), newMinimiseCommand(), newExportCommand(),
	)
	return cmd
}

// corpusTargets returns the targets that a corpus command may run.
func corpusTargets(forced string) (corpusdir.Targets, error) {
	targets := corpusdir.Targets{ByName: map[string]machine.Target{}, Forced: forced}
	for _, e := range catalog.All() {
		if !isFatal(e.Name) {
			targets.ByName[e.Name] = e.Unwrap()
		}
	}
	if forced == "" {
		return targets, nil
	}
	if isFatal(forced) {
		return targets, fmt.Errorf("%s can kill the process that runs it, so it has no corpus", forced)
	}
	_, err := catalog.Lookup(forced)
	return targets, err
}

func addTargetFlag(cmd *cobra.Command, target *string, usage string) {
	cmd.Flags().StringVar(target, "target", "", usage)
	if err := cmd.RegisterFlagCompletionFunc("target", completeTargets); err != nil {
		panic(err) // the flag is misspelt just above
	}
}

const targetUsage = "the `TARGET` of every file; by default its path says, as in treap/ or FuzzTreap/"

// loadCorpus reads a corpus, unless Ctrl-C comes first.
func loadCorpus(ctx context.Context, root string) ([]corpusdir.File, error) {
	return interruptible(ctx, 0, func() ([]corpusdir.File, error) { return corpusdir.Load(root) })
}

// A remover removes scripts and says so, or with --dry-run only says.
type remover struct{ dryRun bool }

func (r *remover) add(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&r.dryRun, "dry-run", "n", false, "say what would go, and remove nothing")
}

func (r *remover) verb() string {
	if r.dryRun {
		return "would remove"
	}
	return "removed"
}

func (r *remover) remove(cmd *cobra.Command, path, reason string) error {
	if err := context.Cause(cmd.Context()); err != nil {
		return err
	}
	if !r.dryRun {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%s %s%s\n", r.verb(), path, reason)
	return nil
}
