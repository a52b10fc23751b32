package main

import (
	"cmp"
	"encoding/json"
	"io"

	"github.com/allocheck/allocheck/internal/report"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/search"
)

// What run and replay print with --json. Programs read these fields, so none is ever renamed.
type (
	checkJSON struct {
		Targets []targetJSON `json:"targets"`
	}
	targetJSON struct {
		Name        string           `json:"name"`
		Device      string           `json:"device"`
		Ops         int64            `json:"ops"`
		Failure     *failureJSON     `json:"failure"`
		Seed        uint64           `json:"seed"`
		Runs        int64            `json:"runs"`
		Seconds     float64          `json:"seconds"`
		Interrupted bool             `json:"interrupted"`
		Enumerated  int              `json:"enumerated"`
		Steps       map[string]int64 `json:"steps"`
		Reached     map[string]int64 `json:"reached"`
		Unexercised []string         `json:"unexercised"`
		Ignored     map[string]int64 `json:"ignored"`
	}
	failureJSON struct {
		Rule     string   `json:"rule"`
		Steps    int      `json:"steps"`
		Script   string   `json:"script"`
		Message  string   `json:"message"`
		Caveats  []string `json:"caveats"`
		Stack    string   `json:"stack"`
		Replays  int      `json:"replays"`
		Replayed int      `json:"replayed"`
	}
)

func outcomesJSON(outcomes []outcome) checkJSON {
	targets := make([]targetJSON, len(outcomes))
	for i, o := range outcomes {
		targets[i] = targetJSON{
			Name: o.name, Device: cmp.Or(o.device, noDevice), Ops: o.Tally.Ops, Failure: newFailureJSON(o.Failure), Seed: o.Seed, Runs: o.Tally.Runs,
			Seconds: o.Elapsed.Seconds(), Interrupted: o.Interrupted, Enumerated: o.Enumerated,
			Steps: run.ByName(o.Reach.Steps), Reached: run.ByName(o.Reach.Counters), Unexercised: append([]string{}, o.Reach.Unexercised...),
			Ignored: run.ByName(o.Reach.Ignored),
		}
	}
	return checkJSON{targets}
}

func newFailureJSON(f *search.Failure) *failureJSON {
	if f == nil {
		return nil
	}
	return &failureJSON{
		Rule: string(f.Rule), Steps: len(f.Script.Steps), Script: f.Script.String(), Message: f.Message,
		Caveats: append([]string{}, report.Caveats(f)...), Stack: f.Stack, Replays: f.Replays, Replayed: f.Replayed,
	}
}

// writeJSON prints one object. It takes any, as encoding/json does.
func writeJSON(w io.Writer, object any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(object)
}
