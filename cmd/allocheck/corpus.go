package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allocheck/allocheck/corpus"
	"github.com/allocheck/allocheck/internal/base/atomicfile"
	"github.com/allocheck/allocheck/internal/catalog"
	"github.com/allocheck/allocheck/internal/corpusdir"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/wire"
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

func newImportCommand(word, short string) *cobra.Command {
	var into, target string
	cmd := &cobra.Command{
		Use:   word + " --into CORPUS SOURCE...",
		Short: short,
		Long: short + `.

A SOURCE is a file or a folder: scripts, Go's fuzz cache or testdata/fuzz, a work directory of
go-fuzz, a corpus of libFuzzer, or what scripts/nightly keeps. Sources are never changed. An input
that breaks a rule is shrunk, printed and saved, and the exit status is 1.`,
		Example: `  allocheck corpus import --into seeds "$(go env GOCACHE)/fuzz/github.com/allocheck/allocheck"
  allocheck corpus import --into seeds --target treap workdir
  allocheck corpus merge --into seeds shard1 shard2`,
		RunE: func(cmd *cobra.Command, sources []string) error {
			if into == "" || len(sources) == 0 {
				return fmt.Errorf("the call is `allocheck corpus %s`", cmd.Use)
			}
			targets, err := corpusTargets(target)
			if err != nil {
				return err
			}
			done, err := corpusdir.Import(cmd.Context(), into, sources, targets)
			if err != nil {
				return err
			}
			return printImported(cmd, done)
		},
	}
	cmd.Flags().StringVar(&into, "into", "", "the `CORPUS` to add to, which is made if need be")
	addTargetFlag(cmd, &target, targetUsage)
	return cmd
}

func printImported(cmd *cobra.Command, done corpusdir.Imported) error {
	out := cmd.OutOrStdout()
	for _, account := range done.Failures {
		fmt.Fprint(out, account, "\n\n")
	}
	fmt.Fprintf(out, "added %d, duplicates %d, without a step %d, failures %d\n", done.Added, done.Duplicates, done.NoSteps, len(done.Failures))
	if done.Unknown > 0 {
		fmt.Fprintf(out, "left out %d inputs of fuzz functions that are no built-in target's: see --target, or ALLOCHECK_EXPORT\n", done.Unknown)
	}
	if len(done.Failures) > 0 {
		return errFound
	}
	return nil
}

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

func newExportCommand() *cobra.Command {
	var from, target string
	cmd := &cobra.Command{
		Use:   "export FOLDER",
		Short: "Write scripts as inputs, for go-fuzz and libFuzzer to start from",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			inputs, err := corpusInputs(from, target)
			for i := 0; i < len(inputs) && err == nil; i++ {
				err = atomicfile.Write(filepath.Join(args[0], wire.FileName(inputs[i])), inputs[i])
			}
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "wrote %d inputs\n", len(inputs))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "a `CORPUS` in place of the embedded one")
	addTargetFlag(cmd, &target, "only the scripts in the folder of this `TARGET`")
	return cmd
}

func corpusInputs(from, target string) (inputs [][]byte, err error) {
	var files []corpusdir.File
	if from != "" {
		if files, err = corpusdir.Load(from); err != nil {
			return nil, err
		}
	} else {
		for _, file := range corpus.All() {
			s, err := script.Parse(file.Path, strings.NewReader(file.Text))
			if err != nil {
				return nil, err
			}
			files = append(files, corpusdir.File{Folder: file.Target, Script: s})
		}
	}
	for _, f := range files {
		if target == "" || f.Folder == target {
			inputs = append(inputs, wire.Encode(f.Script))
		}
	}
	if len(inputs) == 0 {
		return nil, errors.New("the corpus has no such scripts")
	}
	return inputs, nil
}
