package main

import (
	"fmt"

	"github.com/allocheck/allocheck/internal/catalog"
	"github.com/allocheck/allocheck/internal/report"
)

// writeHTML writes the report of run and replay.
func writeHTML(path string, outcomes []outcome) error {
	about := map[string]string{}
	for _, entry := range catalog.All() {
		about[entry.Name] = entry.About
	}
	checks := make([]report.Checked, len(outcomes))
	for i, o := range outcomes {
		checks[i] = report.Checked{Name: o.name, About: about[o.name], Report: o.Report, Origin: o.origin}
	}
	if err := report.WritePage(path, checks...); err != nil {
		return fmt.Errorf("--html: %w", err)
	}
	return nil
}
