package nightly

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Names, messages and logs come from the code under test. They reach a report only through these functions.

const (
	maxLineBytes = 400
	maxLines     = 40
	maxNames     = 100
)

// oneLine cuts a text to the length of a line, and spells out what would not show as a character, as \r
// or \x1b. Markdown takes a carriage return for the end of a line, and XML has no way to write the others.
func oneLine(text string) string {
	var line strings.Builder
	for _, r := range text {
		switch {
		case line.Len() >= maxLineBytes:
			return line.String() + "..."
		case unicode.IsGraphic(r) || r == '\t':
			line.WriteRune(r)
		default:
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return line.String()
}

// abridge passes a text's first and last lines through oneLine.
func abridge(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if len(lines) > maxLines {
		const last = maxLines / 4
		lines = append(append(lines[:maxLines-last-1], "..."), lines[len(lines)-last:]...)
	}
	for i, line := range lines {
		lines[i] = oneLine(strings.TrimSuffix(line, "\r"))
	}
	return strings.Join(lines, "\n")
}

// codeBlock returns a text as an indented block, which unlike a fence no line of the text can end. It must
// follow a blank line.
func codeBlock(text string) string { return "    " + strings.ReplaceAll(abridge(text), "\n", "\n    ") }

var (
	// Words with single marks between them, and perhaps a word in brackets, mean nothing to Markdown.
	plainName = regexp.MustCompile(`^[\pL\pN]+([ _./=+-][\pL\pN]+)*( \([a-z-]+\))?$`)
	backticks = regexp.MustCompile("`+")
)

// inline returns a name as it is if that is safe, and otherwise as code.
func inline(name string) string {
	if name == "" || len(name) < maxLineBytes && plainName.MatchString(name) && !strings.Contains(strings.ToLower(name), "www.") {
		return name
	}
	return codeSpan(name)
}

func codeSpan(text string) string {
	text = oneLine(text)
	fence := "`"
	for _, run := range backticks.FindAllString(text, -1) {
		fence = max(fence, run+"`")
	}
	if strings.Trim(text, "` ") != text {
		text = " " + text + " " // Markdown takes these two away
	}
	return fence + text + fence
}

// cell is inline for a table, which looks for bars even inside code.
func cell(name string) string { return strings.ReplaceAll(inline(name), "|", `\|`) }

// list joins the first few of some names.
func list(names []string, format func(string) string) string {
	var shown []string
	for _, name := range names[:min(len(names), maxNames)] {
		shown = append(shown, format(name))
	}
	if more := len(names) - len(shown); more > 0 {
		shown = append(shown, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(shown, ", ")
}
