package report

import (
	"fmt"
	"strings"

	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// Story returns what happened under a schedule, a line for each call that returned and each stop, or "".
func Story(story []machine.Moment) string {
	var lines []string
	for _, m := range story {
		who := fmt.Sprint("goroutine ", m.Goroutine)
		if m.Goroutine == machine.NoGoroutine {
			who = ""
		}
		line := fmt.Sprintf("%-12s %s", who, script.Comment(m.String()))
		if m.Place.Source != "" {
			line += ":  " + m.Place.Source
		}
		lines = append(lines, line)
	}
	const kept = 40
	if len(lines) > 3*kept {
		lines = append(append(lines[:kept:kept], fmt.Sprintf("... %d more ...", len(lines)-2*kept)), lines[len(lines)-kept:]...)
	}
	return strings.Join(lines, "\n")
}
