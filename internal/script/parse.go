package script

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/allocheck/allocheck/internal/base/textline"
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
	p, err := parse(file, r)
	if err != nil {
		return Script{}, err
	}
	s := p.script
	s.Steps = slices.AppendSeq(slices.Grow(s.Steps, p.steps.records.Len()), p.steps.all())
	return s, nil
}

// ParseSteps is Parse for a caller that only goes through the steps, in a fraction of the memory.
func ParseSteps(file string, r io.Reader) (iter.Seq[Step], error) {
	p, err := parse(file, r)
	if err != nil {
		return nil, err
	}
	return p.steps.all(), nil
}

func parse(file string, r io.Reader) (*parser, error) {
	lines := textline.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxLineBytes)
	p := &parser{steps: packedSteps{indices: map[string]int{}}}
	number := 0
	for lines.Scan() {
		number++
		var err error
		if p.words, err = appendWords(p.words[:0], lines.Bytes()); len(p.words) > 0 {
			lines.FoundRecord()
			err = p.line(p.words)
		}
		if err != nil {
			return nil, &Error{file, number, err}
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, textline.ErrLong):
		return nil, &Error{file, number + 1, fmt.Errorf("the line is over the limit of %d bytes", MaxLineBytes)}
	case errors.Is(err, textline.ErrIdle):
		return nil, &Error{file, number + 1, fmt.Errorf("the script is over the limit: %w", err)}
	case err != nil:
		return nil, &Error{file, number + 1, err}
	case !p.versioned:
		return nil, &Error{file, max(number, 1), errNoVersion}
	}
	return p, nil
}

var errNoVersion = fmt.Errorf(`a script begins with the line "allocheck %d"`, Version)

type parser struct {
	script    Script // without its steps
	steps     packedSteps
	versioned bool
	given     [len(Params{})]bool

	words [][]byte // of the current line
	lower []byte   // one of them in lower case
}

func (p *parser) line(words [][]byte) error {
	if !p.versioned {
		return p.version(words)
	}
	goroutine, words, err := cutGoroutine(words)
	switch {
	case err != nil:
		return err
	case len(words) == 2 && string(words[1]) == "=":
		return errors.New("a step must follow the =")
	case len(words) > 2 && string(words[1]) == "=":
		return p.step(goroutine, words[0], words[2:])
	case goroutine != 0:
		return p.step(goroutine, nil, words)
	case string(p.toLower(words[0])) == scheduleWord:
		return p.script.Schedule.addLine(words[1:])
	}
	if i := slices.Index(paramNames[:], string(p.toLower(words[0]))); i >= 0 {
		return p.param(i, words[1:])
	}
	if isSetting(string(words[0])) {
		return p.setting(string(bytes.Join(words, []byte(" "))))
	}
	return p.step(0, nil, words)
}

// toLower's result lasts until the next call.
func (p *parser) toLower(word []byte) []byte {
	p.lower = appendLower(p.lower[:0], word)
	return p.lower
}

func (p *parser) version(words [][]byte) error {
	if len(words) != 2 || !strings.EqualFold(string(words[0]), "allocheck") {
		return errNoVersion
	}
	version, err := parseWord(words[1])
	switch {
	case err != nil || version == 0:
		return fmt.Errorf("%.40q is not a format version: %w", words[1], errNoVersion)
	case version > Version:
		return fmt.Errorf("format version %d is newer than version %d, which this allocheck reads: upgrade allocheck", version, Version)
	}
	p.versioned = true
	return nil
}

func (p *parser) param(i int, words [][]byte) error {
	name := paramNames[i]
	switch {
	case p.steps.records.Len() > 0:
		return fmt.Errorf("%s must come before the first step", name)
	case p.given[i]:
		return fmt.Errorf("%s is given twice", name)
	case len(words) != 1:
		return fmt.Errorf("%s takes one number", name)
	}
	value, err := parseWord(words[0])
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
func (p *parser) step(goroutine uint8, name []byte, words [][]byte) error {
	ops, ok := byWord[string(p.toLower(words[0]))]
	if !ok {
		return fmt.Errorf("%w %.40q", ErrUnknownStep, words[0])
	}
	if p.steps.records.Len() == MaxSteps {
		return fmt.Errorf("the script is over the limit of %d steps", MaxSteps)
	}
	words = words[1:]
	op, err := writtenWith(ops, name != nil, len(words))
	if err != nil {
		return err
	}
	info := op.Info()
	if info.Role == Uses {
		name, words = words[0], words[1:]
	}
	if !isName(name) {
		return fmt.Errorf("%.40q is not a name: use a letter, then letters, digits or _", name)
	}
	var label []byte
	if info.Labelled {
		if label, words = words[0], words[1:]; label[0] == '"' {
			text, _ := strconv.Unquote(string(label)) // appendWords has checked it
			label = []byte(text)
		}
	}
	var args [MaxArgs]uint64
	for i, word := range words {
		if info.Args[i].Kind == Duration {
			args[i], err = parseDuration(word)
		} else {
			args[i], err = parseWord(word)
		}
		if err != nil {
			return fmt.Errorf("%s of %s: %w", info.Args[i].Name, op, err)
		}
	}
	p.steps.add(op, goroutine, p.toLower(name), label, args[:len(words)])
	return nil
}

// writtenWith returns the one of a word's ops that is written with so many operands.
func writtenWith(ops []Op, defines bool, operands int) (Op, error) {
	var form [2 + MaxArgs]string
	for _, op := range ops {
		if info := op.Info(); operands == len(info.appendOperands(form[:0])) && defines == (info.Role == Defines) {
			return op, nil
		}
	}
	var usages []string
	for _, op := range ops {
		usages = append(usages, strconv.Quote(op.Info().usage()))
	}
	return 0, fmt.Errorf("%s is written %s", ops[0], strings.Join(usages, " or "))
}

// appendOperands lists what follows the step's word.
func (s *OpInfo) appendOperands(form []string) []string {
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
	form := strings.Join(s.appendOperands([]string{s.Word}), " ")
	if s.Role == Defines {
		return "NAME = " + form
	}
	return form
}
