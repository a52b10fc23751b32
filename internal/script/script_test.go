package script

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
)

const clean = `allocheck 1
capacity 4096
a = alloc 64
b = aligned 1000 16
realloc a 4096
action trim 0
free b
reset
`

func mustParse(t testing.TB, text string) Script {
	t.Helper()
	s, err := Parse("x.ops", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestEditedScriptsReadTheSame(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, text := range map[string]string{
		"clean":           clean,
		"CRLF":            replace("\n", "\r\n"),
		"CR":              replace("\n", "\r"),
		"CR and comments": "# first\r" + replace("\n", " # at = 3\r\r"),
		"no-break spaces": replace(" ", "\u00a0"),
		"long names":      replace("\na ", "\nthe_first_block_of_all ", " a ", " THE_FIRST_BLOCK_OF_ALL ", "\nb ", "\nthe_first_block_of_two ", " b\n", " the_first_block_of_two\n"),
		"longest line":    clean + strings.Repeat("#", MaxLineBytes) + "\r\n",
		"byte-order mark": "\ufeff" + clean,
		"UTF-16":          utf16,
		"tabs":            replace(" ", "\t"),
		"indented":        replace("\n", "  \n\n    "),
		"comments":        "# first\n" + replace("\n", "# at = 3\n"),
		"upper case":      strings.Replace(strings.ToUpper(clean), "TRIM", "trim", 1),
		"numbers":         replace("64", "0x40", "capacity 4096", "capacity 4KiB", "a 4096", "a 4 kib", "1000", "1_000", "16", "016"),
		"no last newline": strings.TrimSpace(clean),
		"tight":           replace(" = ", "="),
		"other names":     replace("\na ", "\nhead_1 ", " a ", " Head_1 ", "\nb ", "\nfree ", " b\n", " free\n"),
		"quoted label":    replace("trim", `"trim"`),
	} {
		if got := mustParse(t, text).String(); got != clean {
			t.Errorf("%s reads as\n%s", name, got)
		}
	}
}

func TestMistakesNameFileLineAndCause(t *testing.T) {
	const v = "allocheck 1\n"
	for _, c := range []struct{ text, want string }{
		{"", `x.ops:1: a script begins with the line "allocheck 1"`},
		{"\na = alloc 1", `x.ops:2: a script begins`},
		{"allocheck 2\nwhatever", "x.ops:1: format version 2 is newer"},
		{"allocheck one", `x.ops:1: "one" is not a format version`},
		{v + "\nmalloc 1", `x.ops:3: unknown step "malloc"`},
		{v + "alloc 1", `x.ops:2: alloc is written "NAME = alloc SIZE"`},
		{v + "a = alloc 1 2", `x.ops:2: alloc is written`},
		{v + "command put 1 2 3 4", `x.ops:2: command is written "command LABEL" or "command LABEL ARG" or`},
		{v + "a = free b", `x.ops:2: free is written "free NAME"`},
		{v + "a =", "x.ops:2: a step must follow"},
		{v + "a = alloc -1", `x.ops:2: SIZE of alloc: "-1" is not a whole number`},
		{v + "a = alloc 1.5", "is not a whole number"},
		{v + "a = alloc 4KB", "is not a whole number"},
		{v + "a = alloc 18446744073709551616", "does not fit in 64 bits"},
		{v + "a = alloc 16EiB", "does not fit in 64 bits"},
		{v + "free 3", `x.ops:2: "3" is not a name`},
		{v + "reset\ncapacity 3", "x.ops:3: capacity must come before"},
		{v + "seed 1\nseed 1", "x.ops:3: seed is given twice"},
		{v + "capacity 0", "x.ops:2: capacity must be at least 1"},
		{v + "capacity", "x.ops:2: capacity takes one number"},
		{v + `action "trim 1`, "x.ops:2: a quoted label is not closed"},
		{v + "reset\r\rreset\r\nreset\n\rfree", "x.ops:7: free is written"},
		{v + strings.Repeat("#", MaxLineBytes+1), "x.ops:2: the line is over the limit"},
	} {
		if _, err := Parse("x.ops", strings.NewReader(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: want the error %q, got %v", c.text, c.want, err)
		}
	}
}

// A mistake in the last line, like one step too many, is found before any Step is made.
func TestARefusedScriptCostsLessThanItsText(t *testing.T) {
	text := []byte("allocheck 1\n")
	for i := range 200_000 {
		text = fmt.Appendf(text, "block%d = alloc %d # a remark, as reports have\naction trim 1\n", i, i)
	}
	text = append(text, "wrong"...)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Parse("x.ops", bytes.NewReader(text))
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, ErrUnknownStep) || used > uint64(len(text)) {
		t.Errorf("got %v after %d bytes for a text of %d", err, used, len(text))
	}
}

func TestTheLimitOnSteps(t *testing.T) {
	if MaxSteps >= 1<<nameBits || MaxSteps*128 > 1<<positionBits {
		t.Error("a name or its position does not fit in a slot")
	}
	p := parser{versioned: true}
	for range MaxSteps - 1 {
		p.steps.records.Add([]byte{0})
	}
	reset := [][]byte{[]byte("reset")}
	if last, over := p.line(reset), p.line(reset); last != nil || !strings.Contains(fmt.Sprint(over), "over the limit") {
		t.Errorf("got %v at the limit, and %v over it", last, over)
	}
}

func TestAReadErrorIsKept(t *testing.T) {
	broken := errors.New("broken")
	if _, err := Parse("x.ops", iotest.ErrReader(broken)); !errors.Is(err, broken) {
		t.Fatal(err)
	}
}

func TestNamesFollowTheirLastDefinition(t *testing.T) {
	got := mustParse(t, "allocheck 1\nfree x\nx = alloc 1\nx = alloc 2\nfree x\n").String()
	if want := "allocheck 1\nfree _\na = alloc 1\nb = alloc 2\nfree b\n"; got != want {
		t.Fatalf("got\n%s", got)
	}
}

func TestManyNamesStayApart(t *testing.T) {
	const n = 100_000
	text := []byte("allocheck 1\n")
	for _, format := range []string{"block_%d = alloc 1\n", "free BLOCK_%d\n", "free other_%d\n"} {
		for i := range n {
			text = fmt.Appendf(text, format, i)
		}
	}
	steps := mustParse(t, string(text)).Steps
	for i := range n {
		if want := Name(i + 1); steps[i].Name != want || steps[n+i].Name != want || steps[2*n+i].Name != 0 {
			t.Fatalf("name %d reads as %v, %v and %v", i, steps[i], steps[n+i], steps[2*n+i])
		}
	}
}

func randomScript(r *rand.Rand) Script {
	number := func() uint64 { return r.Uint64() >> r.IntN(65) }
	s := Script{Params: Params{number(), number(), math.MaxUint64}}
	for range r.IntN(2000) {
		step := Step{Op: Op(r.IntN(NumOps))}
		if !step.Op.Known() {
			continue
		}
		if step.Op.Role() != Plain {
			step.Name = Name(r.IntN(40))
		}
		if step.Op.Info().Labelled {
			step.Label = []string{"trim", "", "two words", "a#b", "=", "\"\n\\", "é\xff", "4", "KiB", "7up"}[r.IntN(10)]
		}
		for i := range step.Op.NumArgs() {
			step.Args[i] = number()
		}
		s.Steps = append(s.Steps, step)
	}
	return s.Renumbered()
}

func TestEveryScriptSurvivesPrinting(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		s := randomScript(r)
		notes := []string{"at 3", "two\nlines\r", strings.Repeat("é", MaxLineBytes)}
		if !mustParse(t, s.String()).Equal(s) || !mustParse(t, s.Annotated(notes)).Equal(s) {
			t.Fatalf("this reads back as another script:\n%s", s)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(clean))
	f.Add([]byte("\ufeffALLOCHECK 1\r\nseed 0x1_0\r\nx=alloc 4 KiB # c\r\naction \"a b\" 1"))
	f.Add([]byte(randomScript(rand.New(rand.NewPCG(3, 4))).String()))
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := Parse("x.ops", bytes.NewReader(data))
		if err != nil {
			if mistake := new(Error); !errors.As(err, &mistake) || mistake.Line < 1 {
				t.Fatalf("the error has no line: %v", err)
			}
			return
		}
		// Quoting a label makes its line up to four times as long.
		if len(data) < MaxLineBytes/8 && !mustParse(t, s.String()).Equal(s) {
			t.Fatalf("this reads back as another script:\n%s", s)
		}
	})
}
