package report

import (
	"github.com/allocheck/allocheck/internal/base/atomicfile"
	"github.com/allocheck/allocheck/internal/report/page"
	"github.com/allocheck/allocheck/internal/search"
)

// Checked is a target and what came of checking it.
type Checked struct {
	Name, About string
	Device      string // "mock" or "cuda", if it ran on one
	Report      search.Report
	Origin      []string // as for Failure
	Replay      Replay   // of its failure, if there is a command for that
}

// A Replay says how to make a failure happen again.
type Replay = page.Replay

// WritePage writes the HTML report of some checks.
func WritePage(path string, checks ...Checked) error {
	data, err := Page(checks...)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, data)
}

// Page returns the HTML report of some checks.
func Page(checks ...Checked) ([]byte, error) {
	targets := make([]page.Target, len(checks))
	for i, c := range checks {
		t := page.Target{Name: c.Name, About: c.About, Device: c.Device, Report: c.Report, Origin: c.Origin, Replay: c.Replay}
		if f := c.Report.Failure; f != nil {
			t.Account, t.Caveats, t.Origin = Failure(f, c.Origin...), Caveats(f), withShrinking(f, c.Origin)
		} else {
			t.Account = Pass(&c.Report)
		}
		if c.Device != "" {
			t.Account = "device: " + c.Device + "\n" + t.Account
		}
		if c.Replay.Command != "" {
			t.Account += "\n\n" + c.Replay.String()
		}
		targets[i] = t
	}
	return page.Run(targets)
}
