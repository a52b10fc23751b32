package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/search"
)

// An outcome is what came of checking one subject.
type outcome struct {
	search.Report
	name     string
	origin   []string // for the last line of a failure's account
	replayed bool     // one script was run, so there is no search to describe

	about, device string   // as in its subject
	replayWords   []string // the command that replays its failure, but for the file
	file          string   // the failure's script, if it is in one
}

// printResults prints the outcomes, even if there is an error to return after them.
func (f *checkFlags) printResults(cmd *cobra.Command, outcomes []outcome, err error) error {
	// The page comes first, since a closed pipe ends the process.
	err = errors.Join(err, f.page.write(cmd.Context(), func() ([]byte, error) { return outcomesHTML(outcomes) }))
	out := bufio.NewWriter(cmd.OutOrStdout())
	if f.json {
		err = errors.Join(err, writeJSON(out, outcomesJSON(outcomes)))
	} else {
		printOutcomes(out, outcomes, f.verbose)
	}
	err = errors.Join(err, out.Flush())
	if err == nil && slices.ContainsFunc(outcomes, func(o outcome) bool { return o.Failure != nil }) {
		return errFound
	}
	return err
}

func printOutcomes(w io.Writer, outcomes []outcome, verbose bool) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	deviceCell := func(string) string { return "" }
	if slices.ContainsFunc(outcomes, func(o outcome) bool { return o.device != "" }) {
		deviceCell = func(device string) string { return cmp.Or(device, noDevice) + "\t" }
	}
	fmt.Fprintf(table, "TARGET\tRESULT\tSTEPS\tRUNS\tTIME\t%sREACHED\n", deviceCell("DEVICE"))
	for _, o := range outcomes {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%v\t%s%s\n", o.name, o.result(),
			report.Number(o.Tally.Ops), report.Number(o.Tally.Runs), o.Elapsed.Round(time.Millisecond), deviceCell(o.device), o.highlights())
	}
	_ = table.Flush() // w keeps the error
	if o := outcomes[0]; !o.replayed {
		fmt.Fprintln(w, "seed", o.Seed)
	}
	for _, o := range outcomes {
		switch {
		case o.Failure != nil:
			fmt.Fprintf(w, "\n== %s\n%s\n\n%s\n", o.name, report.Failure(o.Failure, o.origin...), o.replay())
		case verbose || len(outcomes) == 1 && !o.replayed:
			fmt.Fprintf(w, "\n== %s\n%s\n", o.name, report.Pass(&o.Report))
		}
	}
}

func (o *outcome) result() string {
	switch {
	case o.Failure != nil:
		return "FAIL " + string(o.Failure.Rule)
	case o.Interrupted:
		return "interrupted"
	case o.Enumerated > 0:
		return fmt.Sprintf("ok to length %d", o.Enumerated)
	}
	return "ok"
}

// highlights picks what best shows how far the runs went: the first peak, how often it was full, and
// all that a pass did not test.
func (o *outcome) highlights() string {
	var parts []string
	for _, prefix := range []string{"most ", "times full"} {
		if i := slices.IndexFunc(o.Reach.Counters, func(c run.Count) bool { return strings.HasPrefix(c.Name, prefix) }); i >= 0 {
			parts = append(parts, o.Reach.Counters[i].Name+" "+report.Number(o.Reach.Counters[i].N))
		}
	}
	parts = append(parts, report.Ignored(&o.Report))
	switch {
	case o.Failure != nil:
	case o.replayed: // no one script is meant to exercise everything
		parts = append(parts, report.Unexercised(o.Stale))
	default:
		parts = append(parts, report.Unexercised(o.Reach.Unexercised), report.Thresholds(&o.Report))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}
