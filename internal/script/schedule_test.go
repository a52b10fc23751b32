package script

import (
	"strings"
	"testing"
)

func TestGoroutinesAndSchedulesSurviveEditingAndPrinting(t *testing.T) {
	const want = "allocheck 1\ncapacity 64\nschedule 0:2 14:time 30:9\na = alloc 1\n1: free a\n2: b = alloc 2\n8: reset\nc = alloc 3\n"
	s := mustParse(t, "allocheck 1\r\nSCHEDULE 0:2\t14:Time\r\ncapacity 64\r\nx = alloc 1\r\n  1:free x\r\n2:  y=alloc 2\r\n8 : reset\r\nschedule = alloc 3\r\nschedule 30:9 # more\r\n")
	if got := s.Renumbered().String(); got != want || !mustParse(t, want).Equal(s) || !s.Interleaved() {
		t.Errorf("got\n%s", got)
	}
	changed := s.Clone()
	if changed.Schedule.Switches[0].To = 1; changed.Equal(s) {
		t.Error("a clone shares its schedule, or Equal overlooks it")
	}
	for _, switches := range []int{0, 40} { // which take several lines
		s.Schedule.Switches = nil
		for at := range switches {
			s.Schedule.Switches = append(s.Schedule.Switches, Switch{at, 2})
		}
		if !mustParse(t, s.String()).Equal(s) {
			t.Errorf("this does not read back:\n%s", s)
		}
	}
}

func TestMistakesInSchedules(t *testing.T) {
	for text, want := range map[string]string{
		"schedule":               "x.ops:2: a schedule is written",
		"schedule 14":            `x.ops:2: "14" is no switch`,
		"schedule -1:2":          "is no switch",
		"schedule 9999999999:2":  "is no switch",
		"schedule 5:1 5:2":       "x.ops:2: the switch 5:2 must come before 5:1",
		"0: reset":               `x.ops:2: "0" is no goroutine`,
		"9: reset":               "they count from 1 to 8",
		"1:":                     "x.ops:2: a step must follow the goroutine",
		"1: capacity 4":          "unknown step",
		"1: schedule 1:2\nreset": "unknown step",
	} {
		if _, err := Parse("x.ops", strings.NewReader("allocheck 1\n"+text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: want %q, got %v", text, want, err)
		}
	}
}
