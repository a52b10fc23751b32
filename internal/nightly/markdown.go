package nightly

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// maxSummaryBytes is under 1 MiB, past which GitHub shows nothing of a step's summary.
const maxSummaryBytes = 1_000_000

// A summary is Markdown that takes each part whole, until one does not fit.
type summary struct {
	text strings.Builder
	full bool
}

func (s *summary) addf(format string, args ...any) {
	part := fmt.Sprintf(format, args...)
	switch {
	case s.full:
	case s.text.Len()+len(part) > maxSummaryBytes:
		s.full = true
		s.text.WriteString("\nThe rest does not fit here. It is in `junit.xml` and `report.json`.\n")
	default:
		s.text.WriteString(part)
	}
}

func (r *report) markdown() string {
	var s summary
	seconds := 0.0
	for _, result := range r.Results {
		seconds += result.Seconds
	}
	s.addf("# Nightly run: %d passed, %d failed, %d could not be run, %d skipped\n\n",
		r.count(statusPassed), r.count(statusFailed), r.count(statusBroken), r.count(statusSkipped))
	shards := "none"
	if len(r.Shards) > 0 {
		shards = list(r.Shards, inline)
	}
	s.addf("Shards: %s. Time in jobs: %.0f s. Inputs in the corpus: %d.\n", shards, seconds, r.Corpus)
	for _, g := range r.groups() {
		s.addFailure(g)
	}
	s.addJobs(r.Results)
	if packages := r.Coverage.byPackage(); len(packages) > 0 {
		s.addf("\n## Coverage of the seeds and the corpus\n\n| Package | Statements | Reached |\n|---|--:|--:|\n")
		for _, c := range packages {
			s.addf("| %s | %d | %.1f%% |\n", cell(c.name), c.total, 100*float64(c.reached)/float64(c.total))
		}
	}
	for _, note := range r.Notes {
		s.addf("\nNote:\n\n%s\n", codeBlock(note))
	}
	return s.text.String()
}

func (s *summary) addFailure(g *group) {
	shortest := g.failures[0]
	var folders []string
	for _, f := range g.failures {
		folders = append(folders, f.folder())
	}
	folders = distinct(folders)
	alike := ""
	if len(folders) > 1 {
		alike = " They fail in the same way."
	}
	s.addf("\n## Failure in %s: %s\n\nFound by %s.%s The files are in %s. The package is %s.\n\n%s\n", inline(shortest.Target), inline(shortest.Rule),
		list(distinct(g.finders), inline), alike, list(folders, codeSpan), codeSpan(g.pkg), codeBlock(shortest.Text))
}

func (s *summary) addJobs(results []result) {
	s.addf("\n## Jobs\n\n| Package | Function | Engine | Result | Seconds | Inputs or rounds | New in the corpus |\n|---|---|---|---|--:|--:|--:|\n")
	notes := map[string][]string{}
	for _, j := range results {
		_, name := path.Split(j.Package)
		if j.Note != "" {
			notes[j.Note] = append(notes[j.Note], strings.TrimPrefix(name+"."+j.Function, ".")+" ("+j.Engine+")")
		}
		if j.Status != statusSkipped {
			s.addf("| %s | %s | %s | %s | %.0f | %d | %d |\n", cell(name), cell(j.Function), cell(j.Engine), cell(string(j.Status)), j.Seconds, j.Execs, j.NewInputs)
		}
	}
	for _, note := range slices.Sorted(maps.Keys(notes)) {
		s.addf("\nNot run in full: %s.\n\n%s\n", list(notes[note], inline), codeBlock(note))
	}
}
