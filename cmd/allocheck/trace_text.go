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
		fmt.Fprintf(w, "\n== %s\n", t.Name)
		if t.PeakAllocated+t.PeakReserved > 0 {
			fmt.Fprintln(w, recordedPeaks(t))
		}
		fmt.Fprintln(w, callCounts(t))
		for _, line := range c.outOfMemory(t) {
			fmt.Fprintln(w, line)
		}
		if t.EarlierBytes > 0 {
			fmt.Fprintf(w, "the allocators start from the %s bytes that were live before the recording; its own blocks peak at %s\n",
				report.Number(t.EarlierBytes), report.Number(t.PeakLive))
		}
		fmt.Fprintf(w, "peak %s live bytes; %s rounded to the granule of %d", report.Number(t.PeakPlayed), report.Number(t.PeakPlayedRounded), t.Granule)
		if c.capacity != 0 {
			fmt.Fprintf(w, "; capacity %s", report.Number(c.capacity))
		}
		fmt.Fprint(w, "\n\n")
		printRows(w, t)
		c.printRemarks(w, t)
	}
}

func recordedPeaks(t *compare.Table) string {
	text := fmt.Sprintf("peak %s bytes allocated", report.Number(t.PeakAllocated))
	if t.PeakReserved > 0 {
		text += fmt.Sprintf(" and %s reserved", report.Number(t.PeakReserved))
	}
	return text + ", as PyTorch recorded"
}

// outOfMemory describes the requests that failed in the program, as far as the trace has kept them.
func (c *comparison) outOfMemory(t *compare.Table) (lines []string) {
	for _, request := range t.OutOfMemory {
		lines = append(lines, fmt.Sprintf("out of memory in the program: %s %d, a request for %s bytes", c.Format.Unit(), request.Line, report.Number(request.Size)))
	}
	if more := t.Failed - int64(len(lines)); more > 0 && len(lines) > 0 {
		lines[len(lines)-1] += fmt.Sprintf(" (and %s more)", report.Number(more))
	}
	return lines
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
		switch {
		case r.Failure != nil:
			result = "FAIL " + string(r.Failure.Rule)
		case r.Recorded && r.Refusal != nil:
			result += " (recorded)"
		case r.Recorded:
			result = "recorded"
		case r.Refusal != nil:
			result += " (" + string(r.Refusal.Cause) + ")"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", r.Name, result, report.Number(r.HighWater),
			figure("%.3f", r.Over(t.PeakPlayed)), figure("%.3f", r.Over(t.PeakPlayedRounded)), figure("%.0f", r.NsPerOp))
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
