package main

import (
	"fmt"

	"github.com/allocheck/allocheck/internal/report"
)

// writeHTML writes the report of run and replay.
func writeHTML(path string, outcomes []outcome) error {
	checks := make([]report.Checked, len(outcomes))
	for i, o := range outcomes {
		checks[i] = report.Checked{Name: o.name, About: o.about, Device: o.device, Report: o.Report, Origin: o.origin, Replay: o.replay()}
	}
	if err := report.WritePage(path, checks...); err != nil {
		return fmt.Errorf("--html: %w", err)
	}
	return nil
}
