package script

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var bareLabel = regexp.MustCompile(`^[\w./-]+$`)

// String returns the step as one line of a script.
func (s Step) String() string {
	info := s.Op.Info()
	line := info.Word
	switch info.Role {
	case Defines:
		line = s.Name.String() + " = " + line
	case Uses:
		line += " " + s.Name.String()
	}
	if info.Labelled {
		if bareLabel.MatchString(s.Label) {
			line += " " + s.Label
		} else {
			line += " " + strconv.Quote(s.Label)
		}
	}
	for i, arg := range s.Args[:len(info.Args)] {
		if info.Args[i].Kind == Duration {
			line += " " + formatDuration(arg)
		} else {
			line += " " + strconv.FormatUint(arg, 10)
		}
	}
	if s.Goroutine != 0 {
		line = fmt.Sprint(s.Goroutine, ": ", line)
	}
	return line
}

// String returns the lines that open a script: the version, then the arguments.
func (p Params) String() string {
	header := fmt.Sprintf("allocheck %d\n", Version)
	for i, value := range p {
		if value != 0 {
			header += fmt.Sprintf("%s %d\n", paramNames[i], value)
		}
	}
	return header
}

// Header returns the lines before the first step.
func (s Script) Header() string { return s.Params.String() + s.Settings.String() + s.Schedule.String() }

// String returns the text that Parse reads.
func (s Script) String() string { return s.Annotated(nil) }

// Annotated is String with notes[i] as a comment beside step i.
func (s Script) Annotated(notes []string) string {
	const column = 16
	var text strings.Builder
	text.WriteString(s.Header())
	for i, step := range s.Steps {
		if i < len(notes) && notes[i] != "" {
			fmt.Fprintf(&text, "%-*s # %s\n", column, step, Comment(notes[i]))
		} else {
			text.WriteString(step.String() + "\n")
		}
	}
	return text.String()
}

// Comment makes any text safe to put behind a #: one line, and a short one.
func Comment(text string) string {
	const longest = 400
	text = strings.NewReplacer("\r", " ", "\n", " ", "\x00", " ", "\ufeff", " ").Replace(text)
	if len(text) > longest {
		text = text[:longest] + "..."
	}
	return strings.ToValidUTF8(text, "?")
}
