package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allocheck/allocheck/internal/clib"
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
		Long: `replay runs a saved script. FILE may be - for standard input.

A script holds the promises and the step timeout that it was found under, and a flag overrides each.
It never names a library: give --lib and --prefix again.`,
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
	if libraries, err := f.library.libraries(); err != nil || len(libraries) > 1 {
		return cmp.Or(err, errors.New("replay takes one --lib: only run checks several"))
	}
	if _, err := lookup(names); err != nil { // before a wait for standard input
		return err
	}
	var err error
	if f.page, err = newOutput(cmd, "html", f.html, append([]string{path}, f.library.paths...)...); err != nil {
		return err
	}
	steps, err := interruptible(cmd.Context(), 0, func() (script.Script, error) { return readScript(cmd, path) })
	if err != nil {
		return err
	}
	if err := f.takeSettings(cmd, steps.Settings); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	c, err := f.config()
	if err != nil {
		return err
	}
	subjects, err := f.resolve(names)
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
	if untested := clib.Untested(r.Reach); untested != "" {
		fmt.Fprintln(cmd.ErrOrStderr(), "not checked:", untested)
	}
	o := s.outcome(r, &c, "replayed from "+path)
	if o.replayed = true; path != "-" && !f.shrink {
		o.file = path
	}
	return f.printResults(cmd, []outcome{o}, err)
}

// takeSettings lets a script stand in for the flags that were not given, and says for which.
func (f *replayFlags) takeSettings(cmd *cobra.Command, settings script.Settings) (err error) {
	var taken []string
	if f.isLibrary() {
		if taken, err = f.library.takePromises(settings.Promises); err != nil {
			return err
		}
	} else if len(settings.Promises) > 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), "the script's promises are for --lib, and are left out: a built-in target makes its own")
	}
	if settings.StepTimeout != 0 && !cmd.Flags().Changed("step-timeout") {
		f.stepTimeout, taken = settings.StepTimeout, append(taken, "--step-timeout="+settings.StepTimeout.String())
	}
	if len(taken) > 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), "taken from the script:", strings.Join(taken, " "))
	}
	return nil
}

func readScript(cmd *cobra.Command, path string) (script.Script, error) {
	if path == "-" {
		return script.Parse("standard input", cmd.InOrStdin())
	}
	return script.ParseFile(path)
}
