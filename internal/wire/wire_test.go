package wire

import (
	"bytes"
	"context"
	"encoding/hex"
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/internal/base/rng"
	"github.com/allocheck/allocheck/internal/kinds/blocks/blockdef"
	"github.com/allocheck/allocheck/internal/kinds/commondef"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/run"
	"github.com/allocheck/allocheck/internal/script"
)

var (
	testSpec = machine.Spec{
		Params:   [...]script.Range{{Min: 256, Max: 1 << 40, Step: 1}, {Max: math.MaxUint64}, {Max: 5}},
		Counters: []machine.Counter{{Name: "steps"}},
	}
	testVerbs = []machine.Verb{
		{Op: blockdef.Alloc, Flow: machine.Fills}, {Op: blockdef.Aligned, Flow: machine.Fills}, {Op: blockdef.Free, Flow: machine.Drains},
		{Op: blockdef.Realloc}, {Op: commondef.Action, Label: "trim"}, {Op: commondef.Action, Label: "flush"},
		{Op: blockdef.Reset, Flow: machine.Clears}, {Op: commondef.Race, Slow: true, Racy: true},
	}
)

// An echo is a target that does every step, so that the script of a run is what was decoded.
type echo struct{}

func (echo) Spec() (machine.Spec, error)                               { return testSpec, nil }
func (echo) Open(*machine.Env, script.Params) (machine.Machine, error) { return echo{}, nil }
func (echo) Verbs() []machine.Verb                                     { return testVerbs }
func (echo) Pick(script.Op, machine.Choice) script.Name                { return 0 }
func (echo) Aim(_ *script.Step, _ int, c machine.Choice) uint64        { return c.N }
func (echo) Apply(*script.Step) (machine.Outcome, *machine.Violation)  { return machine.Done, nil }
func (echo) Audit() *machine.Violation                                 { return nil }
func (echo) NextTeardownStep() (script.Step, bool)                     { return script.Step{}, false }
func (echo) TeardownSteps() int                                        { return 0 }
func (echo) Abort()                                                    {}

func play(t *testing.T, data []byte, mostSteps int64) script.Script {
	t.Helper()
	runner, err := run.NewRunner(echo{}, run.Config{})
	if err != nil {
		t.Fatal(err)
	}
	params, player := Decode(data, &testSpec)
	player.MaxOps = mostSteps
	r, err := runner.Play(context.Background(), params, player, run.Options{Explain: true})
	if err != nil || r.Violation != nil {
		t.Fatalf("%x: %v, %v", data, r.Violation, err)
	}
	return r.Script
}

// decoded spells out in full what an input decodes to.
func decoded(data []byte, verbs []machine.Verb) []string {
	var lines []string
	d := &decoder{data: data}
	for p, ok := d.next(verbs); ok; p, ok = d.next(verbs) {
		line := fmt.Sprintf("x%d ending %d", p.Iterations, p.Until)
		for _, m := range p.Moves {
			if m.Op == 0 {
				m.Op, m.Label = verbs[m.Verb].Op, verbs[m.Verb].Label
			}
			line += fmt.Sprintf("; %v%q %v %v", m.Op, m.Label, m.Pick, m.Args)
		}
		lines = append(lines, line)
	}
	return lines
}

func randomBytes(r *rng.Rand, n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(r.Uint64())
	}
	return data
}

var update = flag.Bool("update", false, "write the meanings in golden.txt afresh, which only a new line there may change")

// If this fails, every stored input has changed its meaning.
func TestGolden(t *testing.T) {
	const path = "testdata/golden.txt"
	file, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	want, got := strings.ReplaceAll(string(file), "\r\n", "\n"), ""
	for line := range strings.Lines(want) {
		if line[0] == '\t' {
			continue
		}
		data, err := hex.DecodeString(strings.TrimSpace(line))
		if err != nil {
			t.Fatal(err)
		}
		got += line + "\t" + strings.Join(append([]string{fmt.Sprint([3]uint64(params(data, &testSpec)))}, decoded(data, testVerbs)...), "\n\t") + "\n"
	}
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o666); err != nil {
			t.Fatal(err)
		}
	} else if got != want {
		t.Errorf("the encoding has changed; %s would now read\n%s", path, got)
	}
}

func TestEveryScriptCanBeEncoded(t *testing.T) {
	r := rng.New(1, 0)
	for range 50 {
		s := script.Script{Params: script.Params{r.Spread(256, 1<<40), r.Uint64(), r.Below(6)}}
		for len(s.Steps) < 200 {
			step := script.Step{Op: script.Op(r.Intn(script.NumOps))}
			if !step.Op.Known() || step.Op == script.Loop || step.Op == script.Teardown { // the runner makes those
				continue
			}
			if step.Op.Role() != script.Plain {
				step.Name = script.Name(r.Intn(40))
			}
			for i := range step.Op.NumArgs() {
				step.Args[i] = r.Spread(0, math.MaxUint64)
			}
			if step.Op.Info().Labelled {
				step.Label = string(randomBytes(&r, r.Intn(9)))
			}
			s.Steps = append(s.Steps, step)
		}
		if got := play(t, Encode(s), 0); !got.Equal(s.Renumbered()) {
			t.Fatalf("encoded\n%v\ndecoded\n%v", s.Renumbered(), got)
		}
	}
}

func TestOneByteChangesTwoRecordsAtMost(t *testing.T) {
	records := func(data []byte) (all []string) {
		for len(data) > 0 {
			var r record
			r, data = cut(data)
			all = append(all, fmt.Sprint(r))
		}
		return all
	}
	r := rng.New(2, 0)
	for range 1000 {
		data, at := randomBytes(&r, 64), r.Intn(64)
		edited := slices.Replace(bytes.Clone(data), at, at+r.Intn(2), randomBytes(&r, r.Intn(2))...)
		a, b := records(data), records(edited)
		for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
			a, b = a[1:], b[1:]
		}
		for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
			a, b = a[:len(a)-1], b[:len(b)-1]
		}
		if len(a) > 2 || len(b) > 2 {
			t.Fatalf("an edit at %d of %x turned %v into %v", at, data, a, b)
		}
	}
}

func TestANewVerbTakesMovesAndShiftsNone(t *testing.T) {
	added := machine.Verb{Op: commondef.Validate}
	more := slices.Insert(slices.Clone(testVerbs), 1, added)
	chosen := map[string]bool{}
	for flow := range byte(4) {
		for key := range uint64(radix) {
			before, after := testVerbs[choose(testVerbs, flow, key)], more[choose(more, flow, key)]
			if chosen[after.Op.String()+after.Label] = true; after.Op != added.Op && (after.Op != before.Op || after.Label != before.Label) {
				t.Errorf("flow %d, key %d: %v has become %v", flow, key, before.Op, after.Op)
			}
		}
	}
	if len(chosen) != len(more) {
		t.Errorf("of %d verbs only these can be drawn: %v", len(more), chosen)
	}
}

func TestAFewBytesGoDeep(t *testing.T) {
	if got := len(play(t, []byte{0xC0, 0xD0, 0xBA, 71, 0xAF}, 0).Steps); got != 2+2*1025*64 {
		t.Errorf("five bytes made %d steps", got)
	}
	if got := len(play(t, bytes.Repeat([]byte{0xC0, 0xB8, 71, 0xAF}, 100), 0).Steps); got > mostRepeats+200 {
		t.Errorf("repeats made %d steps, past their limit", got)
	}
}

func TestGoFiles(t *testing.T) {
	for file, want := range map[string]string{
		string(ToGoFile([]byte("\xc0\n\"é"))):          "\xc0\n\"é",
		"go test fuzz v1\r\n[]byte(\"a\")\r\n\r\n":     "a",
		"go test fuzz v1\n[]byte(`a`)":                 "a",
		"go test fuzz v2\n[]byte(\"a\")\n":             `error: the first line is "go test fuzz v2"`,
		"go test fuzz v1\nstring(\"a\")\n":             "error: an input of fuzz.Native",
		"go test fuzz v1\n[]byte(\"a\")\nint(1)\n":     "error: an input of fuzz.Native",
		"go test fuzz v1\n[]byte(\"a\")\n[]byte(\"\")": "error: an input of fuzz.Native",
		"go test fuzz v1\n[]byte(\"a":                  "error: an input of fuzz.Native",
	} {
		data, err := FromGoFile([]byte(file))
		if err == nil && string(data) != want || err != nil && (!strings.HasPrefix(want, "error") || !strings.HasPrefix("error: "+err.Error(), want)) {
			t.Errorf("%q gave %q, %v; want %q", file, data, err, want)
		}
	}
}

// FuzzDecode checks that any bytes are a script, which survives both its encoding and its text.
func FuzzDecode(f *testing.F) {
	r := rng.New(3, 0)
	for range 20 {
		f.Add(randomBytes(&r, 100))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s := play(t, data, 500)
		if again := play(t, Encode(s), 0); !again.Equal(s) {
			t.Fatalf("decoded\n%v\nand after encoding that\n%v", s, again)
		}
		if parsed, err := script.Parse("text", strings.NewReader(s.String())); err != nil || !parsed.Equal(s) {
			t.Fatalf("decoded\n%v\nwhich reads as\n%v%v", s, parsed, err)
		}
		if back, err := FromGoFile(ToGoFile(data)); err != nil || !bytes.Equal(back, data) {
			t.Fatalf("%x came back from Go's format as %x, %v", data, back, err)
		}
	})
}
