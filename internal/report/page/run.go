package page

import (
	"fmt"
	"strings"

	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/search"
)

// A Target is one check on the page of a run.
type Target struct {
	Name, About string
	Device      string // "mock" or "cuda", if it ran on one
	Report      search.Report
	Replay      Replay   // of its failure
	Caveats     []string // what a reader must know beside a failure's message
	Origin      []string // where the result came from: "seed 7"
	Account     string   // the same result as plain text
}

type runData struct {
	Title   string       `json:"title"`
	Targets []targetData `json:"targets"`
}

type targetData struct {
	Name        string       `json:"name"`
	About       string       `json:"about"`
	Device      string       `json:"device,omitempty"`
	Origin      []string     `json:"origin,omitempty"`
	Ops         int64        `json:"ops"`
	Runs        int64        `json:"runs"`
	Dropped     int64        `json:"dropped"`
	Seconds     float64      `json:"seconds"`
	Interrupted bool         `json:"interrupted"`
	Enumerated  int          `json:"enumerated"`
	Steps       []countData  `json:"steps"`
	Counters    []countData  `json:"counters"`
	Unexercised []string     `json:"unexercised,omitempty"`
	Failure     *failureData `json:"failure"`
}

type countData struct {
	Name string `json:"name"`
	N    int64  `json:"n,string"`
}

// Run returns the page of some checks: each failure with its picture, and what each pass reached.
func Run(targets []Target) ([]byte, error) {
	title := fmt.Sprint(len(targets), " targets")
	if len(targets) == 1 {
		title = targets[0].Name
	}
	data := runData{Title: title, Targets: []targetData{}}
	var plain strings.Builder
	for i := range targets {
		data.Targets = append(data.Targets, targets[i].data())
		fmt.Fprintf(&plain, "%s\n\n%s\n\n\n", targets[i].Name, targets[i].Account)
	}
	return render(title, plain.String(), data, "blocks.js", "history.js", "lanes.js", "failure.js", "run.js")
}

func (t *Target) data() targetData {
	r := &t.Report
	d := targetData{
		Name: t.Name, About: t.About, Device: t.Device, Origin: t.Origin,
		Ops: r.Tally.Ops, Runs: r.Tally.Runs, Dropped: r.Tally.Dropped, Seconds: r.Elapsed.Seconds(),
		Interrupted: r.Interrupted, Enumerated: r.Enumerated,
		Steps: counts(r.Reach.Steps), Counters: counts(r.Reach.Counters), Unexercised: r.Reach.Unexercised,
	}
	if r.Failure != nil {
		d.Failure = newFailureData(r.Failure, t.Caveats)
		d.Failure.Replay = t.Replay
	}
	return d
}

func counts(all []run.Count) []countData {
	data := make([]countData, len(all))
	for i, c := range all {
		data[i] = countData(c)
	}
	return data
}
