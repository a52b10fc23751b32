package report

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/allocheck/allocheck/internal/search"
)

// GoTest returns a test to paste, which replays a failure on a variable called target. path is
// where the script is saved, for one too long to paste.
func GoTest(f *search.Failure, path string) string {
	name := ""
	for part := range strings.FieldsFuncSeq(string(f.Rule), func(r rune) bool { return !unicode.IsLetter(r) }) {
		name += strings.ToUpper(part[:1]) + part[1:]
	}
	text := f.Script.String()
	source, argument := "\tconst script = `"+text+"`\n", "script"
	switch {
	case len(f.Script.Steps) > maxLines && path != "":
		source = fmt.Sprintf("\tscript, err := os.ReadFile(%q)\n\tif err != nil {\n\t\tt.Fatal(err)\n\t}\n", path)
		argument = "string(script)"
	case strings.Contains(text, "`"):
		source = "\tconst script = " + strconv.Quote(text) + "\n"
	}
	return fmt.Sprintf(`func Test%s_%s(t *testing.T) {
%s	report, err := props.Replay(t.Context(), target, %s)
	if err != nil {
		t.Fatal(err)
	}
	if report.Failure != nil {
		t.Fatal(report.Failure)
	}
}`, name, Digest(f.Script), source, argument)
}

// Code returns the part of an account that gives a failure as plain Go, or "" if there is none.
func Code(f *search.Failure) string {
	switch {
	case f.Code == "":
		return ""
	case len(f.Script.Steps) > maxLines:
		return "\nAs plain Go it is too long to print. The field Failure.Code has it, in the report of props.Replay.\n"
	}
	return "\nAs plain Go for a bug report, where open is the function that you described it with:\n\n" + f.Code
}
