package script

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on what Parse reads.
const (
	MaxSteps     = 1 << 24
	MaxLineBytes = 1 << 16
)

// ErrUnknownStep is the cause of an Error for a word that no linked kind of target defines.
var ErrUnknownStep = errors.New("unknown step")

// An Error is a mistake in a script.
type Error struct {
	File string
	Line int
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// ParseFile reads the script at path.
func ParseFile(path string) (Script, error) {
	f, err := os.Open(path)
	if err != nil {
		return Script{}, err
	}
	defer f.Close() //nolint:errcheck // it was only read
	return Parse(path, f)
}

// Parse reads a script. Errors name it as file.
func Parse(file string, r io.Reader) (Script, error) {
	lines := bufio.NewScanner(transform.NewReader(r, textunicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, MaxLineBytes)
	p := parser{names: map[string]Name{}}
	number := 0
	for lines.Scan() {
		number++
		if err := p.line(lines.Text()); err != nil {
			return Script{}, &Error{file, number, err}
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return Script{}, &Error{file, number + 1, fmt.Errorf("the line is over the limit of %d bytes", MaxLineBytes)}
	case err != nil:
		return Script{}, &Error{file, number + 1, err}
	case !p.versioned:
		return Script{}, &Error{file, max(number, 1), errNoVersion}
	}
	return p.script, nil
}

var errNoVersion = fmt.Errorf(`a script begins with the line "allocheck %d"`, Version)

type parser struct {
	script    Script
	versioned bool
	given     [len(Params{})]bool
	names     map[string]Name
	defined   Name
}

func (p *parser) line(text string) error {
	if strings.Contains(strings.TrimSpace(text), "\r") {
		return errors.New("a carriage return stands inside the line: end lines with LF or CRLF")
	}
	words, err := split(text)
	if err != nil || len(words) == 0 {
		return err
	}
	if !p.versioned {
		return p.version(words)
	}
	if len(words) > 1 && words[1] == "=" {
		if len(words) == 2 {
			return errors.New("a step must follow the =")
		}
		return p.step(words[0], words[2:])
	}
	if i := slices.Index(paramNames[:], strings.ToLower(words[0])); i >= 0 {
		return p.param(i, words[1:])
	}
	if isSetting(words[0]) {
		return p.setting(words)
	}
	return p.step("", words)
}

// split cuts a line into words, up to its comment. A quoted word keeps its quotes, = is a word of
// its own, and a unit stays with the number before it.
func split(line string) ([]string, error) {
	var words []string
	for {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			return words, nil
		}
		word := line
		if line[0] == '"' {
			var err error
			if word, err = strconv.QuotedPrefix(line); err != nil {
				return nil, errors.New("a quoted label is not closed, or has a bad escape")
			}
		} else if end := strings.IndexFunc(line, endsWord); end >= 0 {
			word = line[:max(end, 1)]
		}
		line = line[len(word):]
		last := len(words) - 1
		if last >= 0 && unicode.IsDigit(rune(words[last][0])) && slices.Contains(units, strings.ToLower(word)) {
			words[last] += word
		} else {
			words = append(words, word)
		}
	}
}

func endsWord(r rune) bool { return r == '#' || r == '=' || unicode.IsSpace(r) }

func (p *parser) version(words []string) error {
	if len(words) != 2 || !strings.EqualFold(words[0], "allocheck") {
		return errNoVersion
	}
	version, err := ParseNumber(words[1])
	switch {
	case err != nil || version == 0:
		return fmt.Errorf("%.40q is not a format version: %w", words[1], errNoVersion)
	case version > Version:
		return fmt.Errorf("format version %d is newer than version %d, which this allocheck reads: upgrade allocheck", version, Version)
	}
	p.versioned = true
	return nil
}

func (p *parser) param(i int, words []string) error {
	name := paramNames[i]
	switch {
	case len(p.script.Steps) > 0:
		return fmt.Errorf("%s must come before the first step", name)
	case p.given[i]:
		return fmt.Errorf("%s is given twice", name)
	case len(words) != 1:
		return fmt.Errorf("%s takes one number", name)
	}
	value, err := ParseNumber(words[0])
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if i == Capacity && value == 0 {
		return errors.New("capacity must be at least 1; leave the line out for the target's largest")
	}
	p.script.Params[i], p.given[i] = value, true
	return nil
}

// step reads words as a step. name is what stood before the =, if anything.
func (p *parser) step(name string, words []string) error {
	op, ok := byWord[strings.ToLower(words[0])]
	if !ok {
		return fmt.Errorf("%w %.40q", ErrUnknownStep, words[0])
	}
	if len(p.script.Steps) == MaxSteps {
		return fmt.Errorf("the script is over the limit of %d steps", MaxSteps)
	}
	info, step := op.Info(), Step{Op: op}
	if form := info.operands(); len(words)-1 != len(form) || (name != "") != (info.Role == Defines) {
		return fmt.Errorf("%s is written %q", op, info.usage())
	}
	words = words[1:]
	if info.Role == Uses {
		name, words = words[0], words[1:]
	}
	if info.Role != Plain {
		var err error
		if step.Name, err = p.name(name, info.Role); err != nil {
			return err
		}
	}
	if info.Labelled {
		step.Label, words = words[0], words[1:]
		if step.Label[0] == '"' {
			step.Label, _ = strconv.Unquote(step.Label) // split has checked it
		}
	}
	for i, word := range words {
		var err error
		if step.Args[i], err = ParseNumber(word); err != nil {
			return fmt.Errorf("%s of %s: %w", info.Args[i].Name, op, err)
		}
	}
	p.script.Steps = append(p.script.Steps, step)
	return nil
}

// name numbers a name. One that nothing has defined is 0 and no error, so that any line can be
// deleted from a script.
func (p *parser) name(word string, role Role) (Name, error) {
	for i, r := range word {
		if r != '_' && !unicode.IsLetter(r) && (i == 0 || !unicode.IsDigit(r)) {
			return 0, fmt.Errorf("%.40q is not a name: use a letter, then letters, digits or _", word)
		}
	}
	word = strings.ToLower(word)
	if role == Uses {
		return p.names[word], nil
	}
	p.defined++
	if word != "_" {
		p.names[word] = p.defined
	}
	return p.defined, nil
}

// operands lists what follows the step's word.
func (s *OpInfo) operands() []string {
	var form []string
	if s.Role == Uses {
		form = append(form, "NAME")
	}
	if s.Labelled {
		form = append(form, "LABEL")
	}
	for _, arg := range s.Args {
		form = append(form, arg.Name)
	}
	return form
}

func (s *OpInfo) usage() string {
	form := strings.Join(append([]string{s.Word}, s.operands()...), " ")
	if s.Role == Defines {
		return "NAME = " + form
	}
	return form
}
