// Command allocheck finds bugs in allocators and queues, replays saved scripts,
// and compares allocators on the allocations of real programs. Run "allocheck help" for the rest.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
)

// The exit statuses.
const (
	exitClean = 0
	exitFound = 1
	exitError = 2
)

// errFound ends a command that has found a failure, and has already printed it.
var errFound = errors.New("a failure was found")

// commands makes the subcommands. Each file adds its own from init.
var commands []func() *cobra.Command

func main() {
	os.Exit(execute(untilSignal(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot()
	root.SetArgs(append([]string{}, args...)) // cobra takes nil for os.Args
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error { return checkRepeated(cmd, args) }
	root.SetIn(stdin)
	root.SetOut(newStream(ctx, stdout))
	root.SetErr(stderr)
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return exitClean
	case errors.Is(err, errFound):
		return exitFound
	default:
		fmt.Fprintln(newStream(ctx, stderr), "allocheck:", err)
		return exitError
	}
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "allocheck",
		Short: "Find bugs in memory allocators and bounded queues",
		Long: `allocheck judges every answer of an allocator or a queue by its promises, and shrinks any
failure to a few readable steps.

Exit status: 0 nothing found, 1 a failure found, 2 a wrong call, bad input or a missing device.`,
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cmd.PrintErr(cmd.UsageString())
			return errors.New("name a command")
		},
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see `%s --help`)", err, cmd.CommandPath())
	})
	for _, command := range commands {
		root.AddCommand(command())
	}
	return root
}
