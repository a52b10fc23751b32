package script

import (
	"fmt"
	"strings"
	"testing"
)

func TestSettingsSurviveEditingAndPrinting(t *testing.T) {
	const want = "allocheck 1\ncapacity 64\npromise zeroed\npromise max-size 4kib\nstep-timeout 1.5s\na = alloc 1\n"
	s := mustParse(t, "allocheck 1\r\nStep-Timeout 1500ms\r\n\tPROMISE Zeroed # why\r\ncapacity 64\r\npromise max-size 4 KiB\r\npromise = alloc 1\r\n")
	if got := s.Renumbered().String(); got != want || !mustParse(t, want).Equal(s) {
		t.Errorf("got\n%s", got)
	}
	changed := s.Clone()
	if changed.Settings.Promises[0].Value = "false"; changed.Equal(s) {
		t.Error("a clone shares its promises, or Equal overlooks them")
	}
}

func TestMistakesInSettings(t *testing.T) {
	var many strings.Builder
	for i := range mostPromises + 1 {
		fmt.Fprintf(&many, "promise p%d\n", i)
	}
	for text, want := range map[string]string{
		"promise":                          "x.ops:2: a promise is written",
		"promise align 8 16":               "x.ops:2: a promise is written",
		"promise lib ./other.so":           "x.ops:2: a promise is written",
		"promise fit \x1b[2J":              "x.ops:2: a promise is written",
		"promise zeroed\npromise zeroed":   "x.ops:3: promise zeroed is given twice",
		"reset\npromise zeroed":            "x.ops:3: promise must come before the first step",
		"step-timeout 0s":                  "x.ops:2: step-timeout takes one duration",
		"step-timeout 5":                   "x.ops:2: step-timeout takes one duration",
		"step-timeout 1s\nstep-timeout 2s": "x.ops:3: step-timeout is given twice",
		many.String():                      "over the limit of 64 promises",
	} {
		if _, err := Parse("x.ops", strings.NewReader("allocheck 1\n"+text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: want %q, got %v", text, want, err)
		}
	}
}
