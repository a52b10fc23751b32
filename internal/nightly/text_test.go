package nightly

import (
	"encoding/xml"
	"fmt"
	"html"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

var awkwardTexts = []string{
	"x\r# heading", "x\r\n# heading\n\n---\n> quote", "```\n# heading\n~~~", "`", "a``b`", " a ", "a|b", `a\|b\`, "<script>x</script>", "<!--", "]]>", "&amp;",
	"*a* _b_ ~~c~~", "[a](b) ![c](d)", "www.example.com", "http://example.com", "a@example.com", "\x1b[31m\x00\x85\u2028\u202e", "\xff", "1. a", "a\n===",
	strings.Repeat("long ", 5000), strings.Repeat("line\n", 5000),
}

// reportOf has the text in every place that a user or an edited report can fill.
func reportOf(text string) *report {
	job := result{Package: text, Function: text, Engine: text, Status: statusFailed, Note: text, Failures: []failure{{Target: text, Test: text, Rule: text, Text: text}}}
	broken, skipped := job, job
	broken.Status, broken.Failures, skipped.Status, skipped.Failures = statusBroken, nil, statusSkipped, nil
	return &report{Shards: []string{text}, Results: []result{job, broken, skipped}, Notes: []string{text}, Coverage: profile{text + "/a.go:1": {1, true}}}
}

func TestTextIsPrintableAndShort(t *testing.T) {
	for _, text := range awkwardTexts {
		r := reportOf(text)
		summary := r.markdown()
		unprintable := func(r rune) bool { return !unicode.IsGraphic(r) && r != '\n' }
		if strings.Count("\n"+summary, "\n#") != 4 || strings.ContainsFunc(summary, unprintable) || !utf8.ValidString(summary) || len(summary) > 30_000 {
			t.Errorf("with %.40q the summary is\n%.2000s", text, summary)
		}
		var junit junitSuites
		file, err := xml.Marshal(r.junit())
		if err != nil || xml.Unmarshal(file, &junit) != nil || junit.Suite.Cases[0].Failure.Text != abridge(text) || junit.Suite.Cases[1].Error.Text != abridge(text) {
			t.Errorf("with %.40q the JUnit file is\n%.2000s", text, file)
		}
	}
}

// .ci/checks/workflow installs the renderer, which is GitHub's.
func TestTextStaysTextWhenRendered(t *testing.T) {
	if _, err := exec.LookPath("cmark-gfm"); err != nil {
		t.Skip(err)
	}
	tag := regexp.MustCompile(`<[^>]*>`)
	render := func(text string) (tags []string, shown string) {
		cmd := exec.Command("cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough", "-e", "footnotes")
		cmd.Stdin = strings.NewReader(reportOf(text).markdown())
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		page := strings.NewReplacer("<code>", "", "</code>", "").Replace(string(out))
		return tag.FindAllString(page, -1), html.UnescapeString(page)
	}
	plain, _ := render("plain")
	for _, text := range awkwardTexts {
		tags, shown := render(text)
		if !slices.Equal(tags, plain) || !strings.Contains(shown, "<td>"+oneLine(text)+"</td>") || !strings.Contains(shown, "<pre>"+abridge(text)+"\n</pre>") {
			t.Errorf("%.40q is rendered as\n%.3000s", text, shown)
		}
	}
}

func TestTheSummaryFitsGitHubsLimit(t *testing.T) {
	var r report
	text := strings.Repeat(strings.Repeat("x", 500)+"\n", 50)
	for i := range 100 {
		r.Results = append(r.Results, result{Status: statusFailed, Failures: []failure{{Target: fmt.Sprint(i), Text: text}}})
	}
	summary := r.markdown()
	if len(summary) >= 1<<20 || !strings.Contains(summary, "100 failed") || !strings.Contains(summary, "The rest does not fit") {
		t.Errorf("the summary has %d bytes, and ends in %s", len(summary), summary[len(summary)-200:])
	}
}

func TestFoldersStayInsideAndCanBeUploaded(t *testing.T) {
	for _, name := range []string{"../../x", `a:b*?"<>|\`, ".hidden", "a\rb", strings.Repeat("é", 300)} {
		folder := (&failure{Target: name, Rule: "short"}).folder()
		if !regexp.MustCompile(`^failures(/[\pL_][\pL_.]{0,123})+/short$`).MatchString(folder) {
			t.Errorf("%q has the folder %s", name, folder)
		}
	}
}
