// Command nightly is `allocheck nightly` as a program of its own.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/allocheck/allocheck/internal/nightly"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	found := errors.New("a failure was found")
	cmd := nightly.Command(found)
	cmd.SilenceUsage, cmd.SilenceErrors, cmd.CompletionOptions.DisableDefaultCmd = true, true, true
	if slices.Contains(os.Args[1:], "-help") { // cobra would read it as -h -e -l -p
		cmd.SetArgs([]string{"--help"})
	}
	err := cmd.ExecuteContext(ctx)
	stop()
	switch {
	case errors.Is(err, found):
		os.Exit(1)
	case err != nil:
		fmt.Fprintln(os.Stderr, "nightly:", err)
		os.Exit(2)
	}
}
