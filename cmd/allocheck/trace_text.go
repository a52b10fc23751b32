package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/allocheck/allocheck/internal/compare"
	"github.com/allocheck/allocheck/internal/report"
)

func (c *comparison) print(w io.Writer) {
	fmt.Fprintf(w, "%s: %s\n", c.file, c.Format)
	for i := range c.tables {
		t := &c.tables[i]
		fmt.Fprintf(w, "\n== %s\n%s\npeak %s live bytes; %s rounded to the granule of %d",
			t.Name, callCounts(t), report.Number(t.PeakLive), report.Number(t.PeakRounded), t.Granule)
		if c.capacity != 0 {
			fmt.Fprintf(w, "; capacity %s", report.Number(c.capacity))
		}
		fmt.Fprint(w, "\n\n")
		printRows(w, t)
		c.printRemarks(w, t)
	}
}

func callCounts(t *compare.Table) string {
	unmatched := func(n int64) string {
		if n == 0 {
			return ""
		}
		return fmt.Sprintf(" (%s unmatched)", report.Number(n))
	}
	text := fmt.Sprintf("%s allocs, %s frees%s, %s reallocs%s", report.Number(t.Allocs),
		report.Number(t.Frees), unmatched(t.UnmatchedFrees), report.Number(t.Reallocs), unmatched(t.UnmatchedReallocs))
	if t.Failed > 0 {
		text += fmt.Sprintf("; %s more failed in the program, and are not played", report.Number(t.Failed))
	}
	return text
}

func printRows(w io.Writer, t *compare.Table) {
	figure := func(format string, value float64) string {
		if value == 0 {
			return "-"
		}
		return fmt.Sprintf(format, value)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ALLOCATOR\tRESULT\tHIGH WATER\tOVER PEAK\tOVER ROUNDED\tNS/OP")
	for i := range t.Rows {
		r := &t.Rows[i]
		result := rowResult(r)
		if r.Failure != nil {
			result = "FAIL " + string(r.Failure.Rule)
		} else if r.Refusal != nil {
			result += " (" + string(r.Refusal.Cause) + ")"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", r.Name, result, report.Number(r.HighWater),
			figure("%.3f", r.Over(t.PeakLive)), figure("%.3f", r.Over(t.PeakRounded)), figure("%.0f", r.NsPerOp))
	}
	_ = table.Flush() // w keeps the error
}

func rowResult(r *compare.Row) string {
	switch {
	case r.Failure != nil:
		return "failed"
	case r.Refusal != nil:
		return "refused"
	case r.Interrupted:
		return "interrupted"
	case r.NotRun != nil:
		return "not run"
	}
	return "ok"
}

func rowNotes(r *compare.Row) []string {
	notes := []string{}
	if r.NotRun != nil {
		notes = append(notes, "not run: "+r.NotRun.Error())
	}
	if r.Interrupted {
		notes = append(notes, fmt.Sprintf("interrupted after %s events", report.Number(r.Checked)))
	}
	return append(notes, r.Notes...)
}

// printRemarks prints what stopped each allocator, and then the notes.
func (c *comparison) printRemarks(w io.Writer, t *compare.Table) {
	var stops, notes []string
	for i := range t.Rows {
		r := &t.Rows[i]
		if r.Failure != nil {
			stops = append(stops, r.Name+" failed: "+r.Failure.Describe(c.Format))
		}
		if r.Refusal != nil {
			stops = append(stops, r.Name+" refused "+r.Refusal.Describe(c.Format))
		}
		for _, note := range rowNotes(r) {
			notes = append(notes, r.Name+": "+note)
		}
	}
	for _, lines := range [][]string{stops, notes} {
		if len(lines) > 0 {
			fmt.Fprintf(w, "\n%s\n", strings.Join(lines, "\n"))
		}
	}
}
