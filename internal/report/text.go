// Package report describes failures and passes as text, and saves failures as scripts and HTML pages.
package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/allocheck/allocheck/internal/generate"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
	"github.com/allocheck/allocheck/internal/search"
)

// Annotated returns a failure's script, with what happened beside each step.
func Annotated(f *search.Failure) string {
	notes := make([]string, len(f.Script.Steps))
	copy(notes, f.Picture.Notes)
	if last := len(notes) - 1; last >= 0 && f.Script.Steps[last].Goroutine == 0 {
		notes[last] = strings.TrimSpace(notes[last] + "   <- here")
	}
	return f.Script.Annotated(notes)
}

// Failure returns the account of a failure. Each of origin, such as "seed 7", goes in its last line.
func Failure(f *search.Failure, origin ...string) string {
	paragraphs := []string{f.String(), indent(abridge(Annotated(f)))}
	if story := Story(f.Picture.Story); story != "" {
		paragraphs = append(paragraphs, "What happened, in order:", indent(story))
	}
	if f.Stack != "" {
		paragraphs = append(paragraphs, indent(f.Stack))
	}
	if caveats := Caveats(f); len(caveats) > 0 {
		paragraphs = append(paragraphs, strings.Join(caveats, "\n"))
	}
	if origin = withShrinking(f, origin); len(origin) > 0 {
		paragraphs = append(paragraphs, strings.Join(origin, "; "))
	}
	return strings.Join(paragraphs, "\n\n")
}

func withShrinking(f *search.Failure, origin []string) []string {
	origin = slices.DeleteFunc(slices.Clone(origin), func(part string) bool { return part == "" })
	if f.ShrunkFrom <= len(f.Script.Steps) {
		return origin
	}
	return append([]string{fmt.Sprintf("shrunk from %d steps", f.ShrunkFrom)}, origin...)
}

// Caveats returns what a reader must know beside the message: the advice, and then ReplayWarning.
func Caveats(f *search.Failure) []string {
	var lines []string
	for _, line := range []string{f.Advice, ReplayWarning(f)} {
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// ReplayWarning says why a failure's script may not fail again, or returns "".
func ReplayWarning(f *search.Failure) string {
	var warnings []string
	switch {
	case f.Replayed == 0 && f.Replays > 0:
		warnings = append(warnings, fmt.Sprintf("The script does not reproduce the failure: it failed in 0 of %d replays, so the failure depends on timing, or on state that survives between instances.", f.Replays))
	case f.Replayed < f.Replays:
		warnings = append(warnings, fmt.Sprintf("The failure does not repeat every time: the script failed in %d of %d replays.", f.Replayed, f.Replays))
	}
	if f.ScheduleMoved {
		warnings = append(warnings, "The saved schedule no longer fits the target. A search of the saved steps found this one.")
	}
	if f.SharedState {
		warnings = append(warnings, "State survives between instances of the target (a global pool?), so the script may not reproduce in a new process.")
	}
	return strings.Join(warnings, " ")
}

// maxLines is the length past which a script is not worth reading on a terminal.
const maxLines = 120

func abridge(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if len(lines) <= maxLines {
		return strings.Join(lines, "\n")
	}
	const kept = 20
	return fmt.Sprintf("%s\n# ... %d more steps ...\n%s",
		strings.Join(lines[:kept], "\n"), len(lines)-2*kept, strings.Join(lines[len(lines)-kept:], "\n"))
}

func indent(text string) string { return "    " + strings.ReplaceAll(text, "\n", "\n    ") }

// Pass returns the account of a check that found nothing. Its first line has all that was not tested.
// origin says where its steps came from, if not from its seed.
func Pass(r *search.Report, origin ...string) string {
	text := fmt.Sprintf("no failure in %s steps over %s runs (%v, %s)",
		Number(r.Tally.Ops), Number(r.Tally.Runs), r.Elapsed.Round(time.Millisecond), cmp.Or(strings.Join(origin, "; "), fmt.Sprint("seed ", r.Seed)))
	if r.Interrupted {
		text += "; interrupted"
	}
	for _, gap := range []string{Ignored(r), Unexercised(r.Reach.Unexercised), Thresholds(r)} {
		if gap != "" {
			text += "; " + gap
		}
	}
	if r.Instrumented != nil {
		text += fmt.Sprintf("\ninterleaved: %s schedules of %s scripts; instrumented: %s, and not the standard library", Number(r.Tally.Schedules), Number(r.Tally.Scripts), strings.Join(r.Instrumented, ", "))
	}
	if r.Enumerated > 0 && r.EnumeratedWith == nil {
		text += fmt.Sprintf("\nexhaustive: every script of up to %d steps was run", r.Enumerated)
	}
	for i, length := range r.EnumeratedWith {
		if later := r.EnumeratedWith[i+1:]; length > 0 && !slices.Contains(later, length) {
			text += fmt.Sprintf("\nexhaustive: every script of up to %s was run, in up to %d goroutines at capacity %d, under every schedule with up to %s",
				plural(length, "step"), generate.MostEnumeratedGoroutines, r.LeastCapacity, plural(i+1, "preemption"))
		}
	}
	for op, n := range r.Tally.Steps {
		if n > 0 && script.Op(op).Info().Validates {
			text += fmt.Sprintf("\nvalidated: once in %s", plural(int((r.Tally.Ops+n/2)/n), "step"))
		}
	}
	return text + "\nsteps: " + counts(r.Reach.Steps) + "\nreached: " + counts(r.Reach.Counters)
}

// Thresholds names those that the default of MaxSize has kept out of reach, or returns "" if there are none.
func Thresholds(r *search.Report) string {
	if len(r.Thresholds) == 0 {
		return ""
	}
	parts := make([]string, len(r.Thresholds))
	for i, t := range r.Thresholds {
		if parts[i] = fmt.Sprint(t.Value); t.Where != "" {
			parts[i] += " (" + t.Where + ")"
		}
	}
	return fmt.Sprintf("no size was above the default limit of %d, and the target has thresholds at %s: if those are sizes, set MaxSize to %d",
		r.MaxSize, strings.Join(parts, ", "), 2*r.Thresholds[len(r.Thresholds)-1].Value)
}

func plural(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprint(n, " ", thing, "s")
}

// Ignored says how often the ignored rules were broken, or returns "" if never.
func Ignored(r *search.Report) string {
	if len(r.Reach.Ignored) == 0 {
		return ""
	}
	parts := make([]string, len(r.Reach.Ignored))
	for i, c := range r.Reach.Ignored {
		if parts[i] = fmt.Sprintf("%s %s times", c.Name, Number(c.N)); c.N == 1 {
			parts[i] = c.Name + " once"
		}
	}
	text := "ignored: " + strings.Join(parts, ", ")
	if r.Tally.Dropped > 0 {
		text += fmt.Sprintf(" (runs cut short by an ignored rule: %s)", Number(r.Tally.Dropped))
	}
	return text
}

// Unexercised joins what was not tested, or returns "" for nothing.
func Unexercised(what []string) string {
	if len(what) == 0 {
		return ""
	}
	return "never exercised: " + strings.Join(what, "; ")
}

// StaleScript says that a saved script passes without doing what it was saved for. stale is that of
// its search.Report.
func StaleScript(path string, stale []string) string {
	return fmt.Sprintf("the saved script %s has gone stale: it has %s", filepath.ToSlash(path), strings.Join(stale, ", and "))
}

func counts(all []run.Count) string {
	if len(all) == 0 {
		return "none"
	}
	parts := make([]string, len(all))
	for i, c := range all {
		parts[i] = c.Name + " " + Number(c.N)
	}
	return strings.Join(parts, "; ")
}

// Number prints n with commas between its thousands.
func Number[N int | int64 | uint64](n N) string {
	text := fmt.Sprint(n)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}
