package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

func init() { commands = append(commands, newReplayCommand) }

type replayFlags struct {
	checkFlags
	shrink bool
}

func newReplayCommand() *cobra.Command {
	var f replayFlags
	cmd := &cobra.Command{
		Use:   "replay TARGET FILE",
		Short: "Run a saved script (FILE may be - for standard input)",
		Example: `  allocheck replay treap overlap-3f2a91c0.ops
  allocheck replay --lib ./libmyalloc.so overlap-3f2a91c0.ops`,
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) > 0 || f.isLibrary() {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return completeTargets(cmd, args, prefix)
		},
		RunE: f.replay,
	}
	f.add(cmd)
	cmd.Flags().BoolVar(&f.shrink, "shrink", false, "shrink the script if it fails")
	return cmd
}

func (f *replayFlags) replay(cmd *cobra.Command, args []string) error {
	if f.isLibrary() && len(args) != 1 || !f.isLibrary() && len(args) != 2 {
		return errors.New("replay takes a target and a file, or with --lib, only a file")
	}
	names, path := args[:len(args)-1], args[len(args)-1]
	c, err := f.config()
	if err != nil {
		return err
	}
	subjects, err := f.resolve(names)
	if err != nil {
		return err
	}
	steps, err := readScript(cmd, path)
	if err != nil {
		return err
	}
	s := subjects[0]
	r, err := search.Replay(cmd.Context(), s.target, s.configure(c), steps, f.shrink)
	if err != nil && r.Failure == nil {
		return fmt.Errorf("%s: %w", s.name, err)
	}
	if r.Failure == nil && r.Tally.Skipped > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "%d of the script's %d steps did nothing: %s lacks them, its promises exclude them, or their block was not live\n",
			min(r.Tally.Skipped, int64(len(steps.Steps))), len(steps.Steps), s.name)
	}
	return f.printResults(cmd, []outcome{{name: s.name, Report: r, origin: []string{"replayed from " + path}, replayed: true}}, err)
}

func readScript(cmd *cobra.Command, path string) (script.Script, error) {
	if path == "-" {
		return script.Parse("standard input", cmd.InOrStdin())
	}
	return script.ParseFile(path)
}
