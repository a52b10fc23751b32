package main

import (
	"github.com/spf13/cobra"

	"github.com/allocheck/allocheck/internal/nightly"
)

func init() {
	commands = append(commands, func() *cobra.Command { return nightly.Command(errFound) })
}
