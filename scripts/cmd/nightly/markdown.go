package main

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// A group is the failures of one target under one rule, which are likely to be one bug.
type group struct {
	failure // the shortest, with the files of all
	jobs    []string
}

func (r *report) groups() []*group {
	var all []*group
	for _, result := range r.Results {
		for _, f := range result.Failures {
			i := slices.IndexFunc(all, func(g *group) bool { return g.Target == f.Target && g.Rule == f.Rule })
			if i < 0 {
				i, all = len(all), append(all, &group{failure: failure{Target: f.Target, Rule: f.Rule, Text: f.Text}})
			}
			g := all[i]
			g.Files, g.jobs = append(g.Files, f.Files...), append(g.jobs, result.Function+" ("+result.Engine+")")
			if strings.Count(f.Text, "\n") < strings.Count(g.Text, "\n") {
				g.Text = f.Text
			}
		}
	}
	slices.SortFunc(all, func(a, b *group) int { return cmp.Or(cmp.Compare(a.Target, b.Target), cmp.Compare(a.Rule, b.Rule)) })
	return all
}

func distinct(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }

func indent(text string) string { return "    " + strings.ReplaceAll(abridge(text), "\n", "\n    ") }

func (r *report) markdown() string {
	var w strings.Builder
	seconds := 0.0
	for _, result := range r.Results {
		seconds += result.Seconds
	}
	fmt.Fprintf(&w, "# Nightly run: %d passed, %d failed, %d could not be run, %d skipped\n\n",
		r.count(statusPassed), r.count(statusFailed), r.count(statusBroken), r.count(statusSkipped))
	fmt.Fprintf(&w, "Shards: %s. Time in jobs: %.0f s. Inputs in the corpus: %d.\n", strings.Join(r.Shards, ", "), seconds, r.Corpus)
	for _, g := range r.groups() {
		fmt.Fprintf(&w, "\n## Failure in %s: %s\n\nFound by %s. The files are in `%s`.\n\n%s\n",
			g.Target, g.Rule, strings.Join(distinct(g.jobs), ", "), path.Join(failuresFolder, g.Target, g.Rule), indent(g.Text))
	}
	w.WriteString("\n## Jobs\n\n| Package | Function | Engine | Result | Seconds | Inputs or rounds | New in the corpus |\n|---|---|---|---|--:|--:|--:|\n")
	notes := map[string][]string{}
	for _, j := range r.Results {
		if j.Note != "" {
			notes[j.Note] = append(notes[j.Note], j.Function+" ("+j.Engine+")")
		}
		if j.Status != statusSkipped {
			fmt.Fprintf(&w, "| %s | %s | %s | %s | %.0f | %d | %d |\n", path.Base(j.Package), j.Function, j.Engine, j.Status, j.Seconds, j.Execs, j.NewInputs)
		}
	}
	for _, note := range slices.Sorted(maps.Keys(notes)) {
		fmt.Fprintf(&w, "\nNot run in full: %s.\n\n%s\n", strings.Join(notes[note], ", "), indent(note))
	}
	if packages := r.Coverage.byPackage(); len(packages) > 0 {
		w.WriteString("\n## Coverage of the seeds and the corpus\n\n| Package | Statements | Reached |\n|---|--:|--:|\n")
		for _, c := range packages {
			fmt.Fprintf(&w, "| %s | %d | %.1f%% |\n", c.name, c.total, 100*float64(c.reached)/float64(c.total))
		}
	}
	for _, note := range r.Notes {
		fmt.Fprintf(&w, "\n%s\n", note)
	}
	return w.String()
}
