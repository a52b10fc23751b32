package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/search"
)

// checkFlags are the flags that run and replay share.
type checkFlags struct {
	subjectFlags
	ignore      []string
	stepTimeout time.Duration
	json        bool
	html        string
	page        *output // what html names
	verbose     bool
}

func (f *checkFlags) add(cmd *cobra.Command) {
	f.subjectFlags.add(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&f.ignore, "ignore", nil, "search on past this `RULE`; may be repeated")
	flags.DurationVar(&f.stepTimeout, "step-timeout", run.DefaultStepTimeout, "how long a step may take before it is a hang")
	flags.BoolVar(&f.json, "json", false, "print one JSON object in place of the table")
	flags.StringVar(&f.html, "html", "", "write a report to `FILE`, or with -, to standard output")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "say in full what each pass reached")
	var rules []string
	for _, rule := range machine.Rules() {
		rules = append(rules, string(rule))
	}
	completeFlag(cmd, "ignore", rules...)
}

func (f *checkFlags) config() (search.Config, error) {
	c := search.Config{StepTimeout: f.stepTimeout}
	for _, rule := range f.ignore {
		c.Ignore = append(c.Ignore, machine.Rule(rule))
	}
	return c, needPositive("step-timeout", f.stepTimeout)
}

func needPositive[N ~int | ~int64](flag string, value N) error {
	if value <= 0 {
		return fmt.Errorf("--%s needs a value above 0, not %v", flag, value)
	}
	return nil
}

// completeFlag offers the shell a flag's values.
func completeFlag(cmd *cobra.Command, flag string, values ...string) {
	if err := cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)); err != nil {
		panic(err) // the flag is misspelt in this program
	}
}
