package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/allocheck/allocheck/internal/corpusdir"
)

func newDedupeCommand() *cobra.Command {
	var r remover
	cmd := &cobra.Command{
		Use:   "dedupe CORPUS",
		Short: "Remove scripts that repeat the steps of another in their folder",
		Long: `Removes each script that repeats the steps of another in its folder, if the other has all of its
comments. A file that a person named never goes in favour of one that a tool named. Symbolic links
stay, and so do the files that they lead to.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return dedupe(cmd, r, args[0]) },
	}
	r.add(cmd)
	return cmd
}

func dedupe(cmd *cobra.Command, r remover, root string) error {
	files, err := loadCorpus(cmd.Context(), root)
	if err != nil {
		return err
	}
	removed := 0
	for _, d := range corpusdir.Duplicates(files) {
		if !d.Needless {
			fmt.Fprintf(cmd.OutOrStdout(), "kept %s, which repeats %s, for its comments or a link to it\n", d.Path, d.Of)
			continue
		}
		if err := r.remove(cmd, d.Path, ", which repeats "+d.Of); err != nil {
			return err
		}
		removed++
	}
	fmt.Fprintf(cmd.OutOrStdout(), "kept %d, %s %d\n", len(files)-removed, r.verb(), removed)
	return nil
}
