package report

import (
	"github.com/allocheck/allocheck/internal/base/atomicfile"
	"github.com/allocheck/allocheck/internal/report/page"
	"github.com/allocheck/allocheck/internal/search"
)

// Checked is a target and what came of checking it.
type Checked struct {
	Name, About string
	Report      search.Report
	Origin      []string // as for Failure
}

// WritePage writes the HTML report of some checks.
func WritePage(path string, checks ...Checked) error {
	targets := make([]page.Target, len(checks))
	for i, c := range checks {
		t := page.Target{Name: c.Name, About: c.About, Report: c.Report, Origin: c.Origin}
		if f := c.Report.Failure; f != nil {
			t.Account, t.Caveats, t.Origin = Failure(f, c.Origin...), Caveats(f), withShrinking(f, c.Origin)
		} else {
			t.Account = Pass(&c.Report)
		}
		targets[i] = t
	}
	data, err := page.Run(targets)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, data)
}
