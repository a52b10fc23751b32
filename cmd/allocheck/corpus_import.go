package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/allocheck/allocheck/internal/corpusdir"
)

func newImportCommand(word, short string) *cobra.Command {
	var into, target string
	cmd := &cobra.Command{
		Use:   word + " --into CORPUS SOURCE...",
		Short: short,
		Long: short + `.

A SOURCE is a file or a folder: scripts, Go's fuzz cache or testdata/fuzz, a work directory of
go-fuzz, a corpus of libFuzzer, or what allocheck nightly keeps. Sources are never changed. A script
is a duplicate only if one in the corpus has its comments too. An input that breaks a rule is shrunk,
printed and saved, and the exit status is 1.`,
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
			importer, err := interruptible(cmd.Context(), 0, func() (*corpusdir.Importer, error) {
				return corpusdir.NewImporter(into, sources, targets)
			})
			if err != nil {
				return err
			}
			done, err := importer.Import(cmd.Context())
			return cmp.Or(err, printImported(cmd, done))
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
	for _, path := range done.Special {
		fmt.Fprintf(out, "left out %s, which is no regular file\n", path)
	}
	if len(done.Failures) > 0 {
		return errFound
	}
	return nil
}
