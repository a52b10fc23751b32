package main

import (
	"errors"
	"fmt"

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

func newDedupeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "dedupe CORPUS",
		Short: "Remove scripts that repeat the steps of another in their folder",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			files, err := corpusdir.Load(args[0])
			if err != nil {
				return err
			}
			duplicates := corpusdir.Duplicates(files)
			if err = corpusdir.Remove(duplicates); err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "kept %d, removed %d\n", len(files)-len(duplicates), len(duplicates))
			}
			return err
		},
	}
}
