package main

import (
	"github.com/allocheck/allocheck/internal/report"
)

// outcomesHTML returns the report of run and replay.
func outcomesHTML(outcomes []outcome) ([]byte, error) {
	checks := make([]report.Checked, len(outcomes))
	for i, o := range outcomes {
		checks[i] = report.Checked{Name: o.name, About: o.about, Device: o.device, Report: o.Report, Origin: o.origin, Replay: o.replay()}
	}
	return report.Page(checks...)
}
