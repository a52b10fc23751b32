package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

func (c *cell) summary() string {
	if len(c.tries) == 0 {
		return "n/a"
	}
	text, s := fmt.Sprintf("%d/%d", len(c.finds()), len(c.tries)), c.score()
	if len(c.finds()) > 0 {
		text += ", " + milliseconds(s.cpu)
	}
	if s.steps > 0 {
		text += fmt.Sprint(", ", s.steps)
	}
	if s.longest > s.steps {
		text += fmt.Sprintf(" (%d)", s.longest)
	}
	return text
}

// milliseconds gives at most two digits, since times vary by a tenth and more between runs.
func milliseconds(d time.Duration) string {
	if d < 10*time.Millisecond {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	unit := time.Millisecond
	for d >= 100*unit {
		unit *= 10
	}
	return fmt.Sprint(d.Round(unit).Milliseconds(), " ms")
}

func (b *board) markdown() string {
	var text strings.Builder
	line := func(cells ...string) { text.WriteString("| " + strings.Join(cells, " | ") + " |\n") }
	head := func(cells ...string) {
		line(cells...)
		line(slices.Repeat([]string{"---"}, len(cells))...)
	}
	head("Engine", "Defects tried", "Found in some try", "Found in every try", "Tries that found it",
		"Median CPU", "Slowest defect's median", "Steps / shortest known, median", "and worst")
	for i := range b.engines {
		line(b.totals(i)...)
	}
	if slices.Contains(b.engines, enginePlain) {
		text.WriteString(b.likeForLike())
		head("The plain test never", "So it is not tried on")
		for _, o := range omissions {
			if names := b.hidden(o); len(names) > 0 {
				line(o.what, strings.Join(names, ", "))
			}
		}
	}
	fmt.Fprintf(&text, legend, b.limit, b.seeds, stepTimeout, memoryCap>>20, b.shrinks, 2*b.limit)
	head(append([]string{"Defect", "Shortest known"}, b.engines...)...)
	for _, row := range b.rows {
		cells := []string{row[0].defect.Name, fmt.Sprint(row[0].defect.Shortest)}
		for _, c := range row {
			cells = append(cells, c.summary())
		}
		line(cells...)
	}
	return text.String()
}

const legend = `
Each cell below gives finds / tries, then the median CPU time of a find, then the median steps after shrinking, with the most in brackets if that is more.

- A try ends after %v of CPU, or ten times that for a defect that kills the process. The default engine makes %d tries, each with its own seed. Outside the fuzzers, a step that takes %v is a hang, and a child process may gain %d MiB.
- The others make as many tries as the time allows, so fewer where they are slow or miss.
- Each engine shrinks its first %d finds of a defect.
- The fuzzers (native, go-fuzz, libfuzzer) start from the seeds and the dictionary that any target gets, with one worker, and get %v by the clock. Their time includes their start and the shrinking. They are built as scripts/nightly builds them, with the standard library uninstrumented.
- plain-rapid is an ordinary rapid state machine that does without allocheck. It checks length, alignment, bounds, overlap, contents, zeroing, recovery and Validate, or a queue against a slice. It uses one goroutine, and only rapid shrinks it.
- n/a: the defect can kill the process and only the default engine isolates it, or the plain test lacks the kind of target, the check or the call.

`

// hidden returns the names of the defects that an omission hides from the plain test.
func (b *board) hidden(o omission) (names []string) {
	for _, row := range b.rows {
		if d := row[0].defect; hiddenBy(d) == o.what {
			names = append(names, d.Name)
		}
	}
	return names
}

// likeForLike compares the plain test with the default engine, on the defects that both have tried.
func (b *board) likeForLike() string {
	plain, ours := slices.Index(b.engines, enginePlain), slices.Index(b.engines, engineDefault)
	if ours < 0 {
		return "\n"
	}
	var tried, plainFound, oursFound int
	var plainTimes, ourTimes []time.Duration
	for _, row := range b.rows {
		if len(row[plain].tries) == 0 || len(row[ours].tries) == 0 {
			continue
		}
		p, o := min(len(row[plain].finds()), 1), min(len(row[ours].finds()), 1)
		tried, plainFound, oursFound = tried+1, plainFound+p, oursFound+o
		if p > 0 && o > 0 {
			plainTimes, ourTimes = append(plainTimes, row[plain].score().cpu), append(ourTimes, row[ours].score().cpu)
		}
	}
	return fmt.Sprintf("\nOf the %d defects that plain-rapid can show, it finds %d and the default engine %d. On the %d that both find, their median CPU is %s and %s.\n\n",
		tried, plainFound, oursFound, len(plainTimes), milliseconds(median(plainTimes)), milliseconds(median(ourTimes)))
}

func (b *board) totals(column int) []string {
	var tried, some, every, tries, finds int
	var times []time.Duration
	var ratios []float64
	var worst float64
	for _, row := range b.rows {
		c := row[column]
		if len(c.tries) == 0 {
			continue
		}
		found, s := len(c.finds()), c.score()
		tried, tries, finds, worst = tried+1, tries+len(c.tries), finds+found, max(worst, s.worst)
		if found > 0 {
			some, times = some+1, append(times, s.cpu)
		}
		if found == len(c.tries) {
			every++
		}
		if s.steps > 0 {
			ratios = append(ratios, s.ratio)
		}
	}
	return []string{
		b.engines[column], fmt.Sprint(tried), fmt.Sprint(some), fmt.Sprint(every), fmt.Sprint(finds, "/", tries),
		milliseconds(median(times)), milliseconds(slices.Max(append(times, 0))), fmt.Sprintf("%.2f", median(ratios)), fmt.Sprintf("%.2f", worst),
	}
}
