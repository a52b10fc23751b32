package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// checkRepeated looks in args for flags that hold one value and were given several, of which the parser
// keeps the last. That is how one overrides a wrapper's default, so it is only said. But a second --lib is
// refused where one is taken, since the first would seem to have passed.
func checkRepeated(cmd *cobra.Command, args []string) error {
	if cmd.DisableFlagParsing {
		return nil
	}
	flags, values := pflag.NewFlagSet("", pflag.ContinueOnError), map[string][]string{}
	flags.AddFlagSet(cmd.Flags())
	err := flags.ParseAll(args, func(flag *pflag.Flag, value string) error {
		values[flag.Name] = slices.Compact(append(values[flag.Name], value))
		return nil
	})
	flags.VisitAll(func(flag *pflag.Flag) {
		_, isList := flag.Value.(pflag.SliceValue)
		if flag.Name == "prefix" { // there is one for each library
			libraries, _ := flags.GetStringArray("lib") // none if the command takes only one
			isList = len(libraries) > 1
		}
		switch given := values[flag.Name]; {
		case len(given) < 2 || isList || err != nil:
		case flag.Name == "lib":
			err = fmt.Errorf("%s takes one --%s, and was given %q and %q", cmd.Name(), flag.Name, given[0], given[1])
		default:
			fmt.Fprintf(cmd.ErrOrStderr(), "warning: --%s is given more than once, and only the last holds: %s\n", flag.Name, given[len(given)-1])
		}
	})
	return err
}
