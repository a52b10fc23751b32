package script

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// MaxGoroutines is the highest Goroutine of a step.
const MaxGoroutines = 8

// A Schedule says how a controlled scheduler ran a script.
type Schedule struct {
	Given    bool     // the script has one, though it may have no switches
	Switches []Switch // in order of At
}

// A Switch is a point at which a schedule departs from the default, which is to let the running goroutine go on.
type Switch struct {
	At int // counts the points at which there was a choice, from 0
	To int // a goroutine, the case of a select, or TimePasses
}

// TimePasses is the choice to let the next timer fire.
const TimePasses = math.MaxInt32

const (
	scheduleWord = "schedule"
	noSwitches   = "default"
	timeWord     = "time"

	switchesPerLine = 16
	mostSwitches    = 1 << 16
)

func (w Switch) String() string {
	if w.To == TimePasses {
		return fmt.Sprint(w.At, ":", timeWord)
	}
	return fmt.Sprint(w.At, ":", w.To)
}

// String returns the schedule as lines of a script.
func (s Schedule) String() string {
	if s.Given && len(s.Switches) == 0 {
		return scheduleWord + " " + noSwitches + "\n"
	}
	var lines strings.Builder
	for line := range slices.Chunk(s.Switches, switchesPerLine) {
		fmt.Fprintln(&lines, scheduleWord, strings.Trim(fmt.Sprint(line), "[]"))
	}
	return lines.String()
}

func (s Schedule) clone() Schedule { return Schedule{s.Given, slices.Clone(s.Switches)} }

func (s Schedule) equal(t Schedule) bool {
	return s.Given == t.Given && slices.Equal(s.Switches, t.Switches)
}

// Interleaved reports whether the script needs a controlled scheduler to do what it says.
func (s Script) Interleaved() bool {
	return s.Schedule.Given || slices.ContainsFunc(s.Steps, func(step Step) bool { return step.Goroutine != 0 })
}

var errSchedule = fmt.Errorf(`a schedule is written "%s %s", or with switches such as "%[1]s 14:2 30:%[3]s"`, scheduleWord, noSwitches, timeWord)

// addLine reads the words after the first of a line.
func (s *Schedule) addLine(words [][]byte) error {
	if s.Given = true; len(words) == 1 && strings.EqualFold(string(words[0]), noSwitches) {
		return nil
	}
	if len(words) == 0 {
		return errSchedule
	}
	for _, word := range words {
		w, ok := parseSwitch(string(word))
		switch n := len(s.Switches); {
		case !ok:
			return fmt.Errorf("%.40q is no switch: %w", word, errSchedule)
		case n > 0 && w.At <= s.Switches[n-1].At:
			return fmt.Errorf("the switch %v must come before %v", w, s.Switches[n-1])
		case n == mostSwitches:
			return fmt.Errorf("the schedule is over the limit of %d switches", mostSwitches)
		}
		s.Switches = append(s.Switches, w)
	}
	return nil
}

func parseSwitch(word string) (_ Switch, ok bool) {
	at, to, _ := strings.Cut(word, ":")
	if strings.EqualFold(to, timeWord) {
		to = strconv.Itoa(TimePasses)
	}
	point, pointErr := strconv.ParseUint(at, 10, 31)
	option, optionErr := strconv.ParseUint(to, 10, 31)
	return Switch{int(point), int(option)}, pointErr == nil && optionErr == nil
}

// cutGoroutine takes a "2:" off the front of a step's words.
func cutGoroutine(words [][]byte) (goroutine uint8, rest [][]byte, err error) {
	if len(words) > 1 && words[1][0] == ':' {
		words[1], words = slices.Concat(words[0], words[1]), words[1:]
	}
	first := words[0]
	colon := slices.Index(first, ':')
	if colon < 0 || first[0] < '0' || first[0] > '9' {
		return 0, words, nil
	}
	n, err := strconv.ParseUint(string(first[:colon]), 10, 8)
	if err != nil || n == 0 || n > MaxGoroutines {
		return 0, nil, fmt.Errorf("%.40q is no goroutine: they count from 1 to %d", first[:colon], MaxGoroutines)
	}
	if words[0] = first[colon+1:]; len(words[0]) == 0 {
		words = words[1:]
	}
	if len(words) == 0 {
		return 0, nil, errors.New("a step must follow the goroutine")
	}
	return uint8(n), words, nil
}
