package script

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Settings are what a script says of the check that it came from, where the target cannot: a C library's
// promises are flags of the command, and would otherwise be lost. No machine reads them.
type Settings struct {
	Promises    []Promise
	StepTimeout time.Duration // 0 if the script does not say
}

// A Promise is a line such as "promise align 64". Which ones exist is for the command to know.
type Promise struct {
	Name  string
	Value string // empty where the name says all
}

const (
	promiseWord = "promise"
	timeoutWord = "step-timeout"
	// mostPromises is far more than there are.
	mostPromises = 64
)

// promiseOperand leaves no room for a path, or for anything that a shell or a terminal would act on.
var promiseOperand = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,39}$`)

func (p Promise) String() string {
	return strings.TrimSpace(promiseWord + " " + p.Name + " " + p.Value)
}

// String returns the settings as lines of a script.
func (s Settings) String() string {
	var lines strings.Builder
	for _, p := range s.Promises {
		fmt.Fprintln(&lines, p)
	}
	if s.StepTimeout != 0 {
		fmt.Fprintln(&lines, timeoutWord, s.StepTimeout)
	}
	return lines.String()
}

func (s Settings) clone() Settings { return Settings{slices.Clone(s.Promises), s.StepTimeout} }

func (s Settings) equal(t Settings) bool {
	return s.StepTimeout == t.StepTimeout && slices.Equal(s.Promises, t.Promises)
}

func isSetting(word string) bool {
	return strings.EqualFold(word, promiseWord) || strings.EqualFold(word, timeoutWord)
}

// setting reads a line that begins with a word for which isSetting holds.
func (p *parser) setting(line string) error {
	words := strings.Fields(strings.ToLower(line))
	switch s := &p.script.Settings; {
	case p.steps.records.Len() > 0:
		return fmt.Errorf("%s must come before the first step", words[0])
	case words[0] == promiseWord:
		return s.addPromise(words[1:])
	default:
		return s.setTimeout(words[1:])
	}
}

func (s *Settings) addPromise(words []string) error {
	if len(words) == 0 || len(words) > 2 || slices.ContainsFunc(words, func(w string) bool { return !promiseOperand.MatchString(w) }) {
		return fmt.Errorf(`a promise is written "%s NAME" or "%[1]s NAME VALUE", in letters, digits and -`, promiseWord)
	}
	promise := Promise{Name: words[0], Value: strings.Join(words[1:], "")}
	switch {
	case slices.ContainsFunc(s.Promises, func(p Promise) bool { return p.Name == promise.Name }):
		return fmt.Errorf("%s %s is given twice", promiseWord, promise.Name)
	case len(s.Promises) == mostPromises:
		return fmt.Errorf("the script is over the limit of %d promises", mostPromises)
	}
	s.Promises = append(s.Promises, promise)
	return nil
}

func (s *Settings) setTimeout(words []string) error {
	if s.StepTimeout != 0 {
		return fmt.Errorf("%s is given twice", timeoutWord)
	}
	timeout, err := time.ParseDuration(strings.Join(words, " "))
	if err != nil || timeout <= 0 {
		return fmt.Errorf("%s takes one duration above 0, such as 500ms or 2s", timeoutWord)
	}
	s.StepTimeout = timeout
	return nil
}
