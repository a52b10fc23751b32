package main

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/allocheck/allocheck/internal/catalog"
)

func init() { commands = append(commands, newListCommand) }

func newListCommand() *cobra.Command {
	var long bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Name the built-in targets, one a line",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			w := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			for _, e := range catalog.All() {
				if long {
					fmt.Fprintf(w, "%s\t%s\n", e.Name, e.About)
				} else {
					fmt.Fprintln(w, e.Name)
				}
			}
			return w.Flush()
		},
	}
	cmd.Flags().BoolVarP(&long, "long", "l", false, "say what each target is")
	return cmd
}

func completeTargets(_ *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var names []cobra.Completion
	for _, e := range catalog.All() {
		if strings.HasPrefix(e.Name, prefix) {
			names = append(names, cobra.CompletionWithDesc(e.Name, e.About))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
