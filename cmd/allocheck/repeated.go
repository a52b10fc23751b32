package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// checkRepeated looks in args for flags that hold one value and were given several, of which the parser
// keeps the last. A flag that names something, such as a file, is then refused, since the user would miss
// what was dropped. For a number or a switch that is how one overrides a wrapper's default, so it is only said.
func checkRepeated(cmd *cobra.Command, args []string) error {
	if cmd.DisableFlagParsing {
		return nil
	}
	flags, values := pflag.NewFlagSet("", pflag.ContinueOnError), map[string][]string{}
	flags.AddFlagSet(cmd.Flags())
	err := flags.ParseAll(args, func(flag *pflag.Flag, value string) error {
		if _, isList := flag.Value.(pflag.SliceValue); !isList {
			values[flag.Name] = slices.Compact(append(values[flag.Name], value))
		}
		return nil
	})
	flags.VisitAll(func(flag *pflag.Flag) {
		switch given := values[flag.Name]; {
		case len(given) < 2 || err != nil:
		case flag.Value.Type() == "string":
			err = fmt.Errorf("%s takes one --%s, and was given %q and %q", cmd.Name(), flag.Name, given[0], given[1])
		default:
			fmt.Fprintf(cmd.ErrOrStderr(), "warning: --%s is given more than once, and only the last holds: %s\n", flag.Name, given[len(given)-1])
		}
	})
	return err
}
