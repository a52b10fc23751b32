package trace

import (
	"fmt"
)

// A warning is the first of its kind, with the number of times that its cause came up.
type warning struct {
	format, text string
	line, count  int
}

// warn notes something about the current line. Of the warnings with one format, the first is kept
// and the rest are counted.
func (r *reader) warn(format string, args ...any) {
	for i := range r.warnings {
		if r.warnings[i].format == format {
			r.warnings[i].count++
			return
		}
	}
	r.warnings = append(r.warnings, warning{format, fmt.Sprintf(format, args...), r.line, 1})
}

func (r *reader) warnSkipped(text []byte) {
	r.warn("skipped %.40q, which is no part of the trace", text)
}

func (r *reader) warningTexts() []string {
	var all []string
	for _, w := range r.warnings {
		text := w.text
		if w.line > 0 {
			text = fmt.Sprintf("%s %d: %s", r.format.Unit(), w.line, text)
		}
		if w.count > 1 {
			text += fmt.Sprintf(" (and %d more like it)", w.count-1)
		}
		all = append(all, text)
	}
	return all
}

func (r *reader) warnCutOff() { r.warn("the last line is cut off, and was left out") }

func (r *reader) warnMaybeCutOff() {
	r.warn("the last line has no line end, so it may be cut off; it was used as it stands")
}
