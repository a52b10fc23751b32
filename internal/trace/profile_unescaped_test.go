package trace

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// profiled lays a trace out as PyTorch does, with a memory event before each name and after the last.
// The names are pasted in as they are: as an event's, as its call stack, as a thread's, and as the file's.
func profiled(names ...string) string {
	var all []string
	request := func(i int) {
		all = append(all, fmt.Sprintf(`{
    "ph": "i", "s": "t", "name": "[memory]",
    "pid": 3, "ts": %d,
    "args": {
      "Bytes": %d, "Addr": %d, "Device Id": 0, "Device Type": 1
    }
  }`, i, 1<<i, 512*(i+1)))
	}
	for i, name := range names {
		request(i)
		all = append(all, "{\n    "+`"ph": "X", "cat": "cpu_op", "name": "`+name+`", "pid": 3, "tid": 3,`+"\n    "+`"ts": 1, "args": {"Input Dims": [[2], []]}`+"\n  }")
	}
	request(len(names))
	return "{\n  \"schemaVersion\": 1,\n  \"traceEvents\": [\n  " + strings.Join(all, ",\n  ") + "\n  ],\n  \"traceName\": \"t\"\n}\n"
}

func oneLine(text string) string { return strings.NewReplacer("\n    ", "", "\n  ", "").Replace(text) }

var unescapedNames = []string{
	`f("x")`, `"`, `""`, `"""doc"""`, `C:\users\x.py(1): f`, `C:\dir\`, `\\server\share\\\`, "a\tb\x00\x1b\xff", "two\nlines\r\n",
	`{"a": "b", "c": "d"}(1): f`, `[{"a": "b"}, {"c": "d"}](1): f`, `print("}")`, `x", "pid": 1, "y`, `log("[memory]")`, `{"args": {"k": ["v"]}}`,
	"table = [\n{\n\"k\": \"v\"\n},\n{\n\"k\": \"w\"\n}\n]", strings.Repeat(`"[{`, 30_000),
}

const (
	twoRequests = "cuda:0 2/0/0 peak 3: +0:1 +1:2"
	skipped     = "skipped a value that is not valid JSON"
)

func TestUnescapedStringsLoseNoEvent(t *testing.T) {
	clean := profiled("op")
	for i, name := range unescapedNames {
		for place, text := range map[string]string{
			"name":       profiled(name),
			"call stack": strings.Replace(clean, `"Input Dims"`, `"Call stack": "`+name+`", "Input Dims"`, 1),
			"both":       strings.Replace(profiled(name), `[[2], []]`, `["`+name+`"]`, 1),
			"last event": strings.Replace(clean, "\n  ],", ",\n  {\n    "+`"name": "thread_name", "ph": "M", "pid": 3, "args": {"name": "`+name+"\"}\n  }\n  ],", 1),
			"file":       strings.Replace(clean, `"t"`+"\n}", `"`+name+"\"\n}", 1),
		} {
			if place == "file" && strings.ContainsAny(name, ",}") {
				continue // no path looks like that
			}
			for layout, text := range map[string]string{"lines": text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "one line": oneLine(text)} {
				got, err := Read(t.Context(), "f", strings.NewReader(text))
				if err != nil || summary(got) != twoRequests || len(got.Warnings) > 1 || len(got.Warnings) == 1 && !strings.Contains(got.Warnings[0], skipped) {
					t.Errorf("name %d, %.40q, as %s in %s: got %+v and %v", i, name, place, layout, got, err)
				}
			}
		}
	}
}

var unescapedSamples = []sample{
	{name: "the warning", text: profiled(`"`), want: twoRequests, warnings: []string{"line 11: " + skipped}},
	{
		name: "an event in a name", text: profiled(`[{"ph": "i", "name": "[memory]", "pid": 3, "ts": 0, "args": {"Bytes": 64, "Addr": 8, "Device Id": 0, "Device Type": 1}}, {}]`),
		want: twoRequests, warnings: []string{skipped},
	},
	{name: "no number", text: strings.Replace(profiled("op"), "[2]", "N/A, inf", 1), want: twoRequests, warnings: []string{skipped}},
	{name: "cut in a name", text: profiled(`a"b"c`)[:strings.Index(profiled(`a"b"c`), `b"c`)+2], want: "cuda:0 1/0/0 peak 1: +0:1", warnings: []string{"cut off"}},
	{name: "damage after a name", text: strings.Replace(profiled(`"`), `"ts": 1,`, `"ts": 1x,`, 1), err: "line 12: bad JSON"},
	{name: "damage beside a name", text: strings.Replace(profiled("op"), `"cpu_op",`, `"cpu_op"`, 1), err: "line 12: bad JSON"},
	{name: "zeroes", text: profiled(strings.Repeat("\x00", 16)), err: "line 12: bad JSON"},
	{name: "lines that end in CR", text: "[\r{},\r\r{\r]", err: "line 5: bad JSON"},
}

func TestUnescapedOrDamaged(t *testing.T) { checkSamples(t, unescapedSamples) }

// Whatever byte is lost, changed or the last, a memory event is never dropped without a word that says so.
func TestDamageHidesNoEvent(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, clean := range []string{profiled(`f("x")`, "op"), oneLine(profiled(`f("x")`, "op"))} {
		for at := range len(clean) - 2 {
			for _, text := range []string{clean[:at], clean[:at] + clean[at+1:], clean[:at] + string(`"\{}[],:`[r.IntN(8)]) + clean[at:]} {
				got, err := Read(t.Context(), "f", strings.NewReader(text))
				if err != nil {
					continue
				}
				var allocs int64
				for _, d := range got.Devices {
					allocs += d.Allocs
				}
				warnings := fmt.Sprint(got.Warnings)
				if text == clean[:at] && !strings.Contains(warnings, "cut off") {
					t.Fatalf("no cut is reported in\n%s", text)
				}
				// A changed name leaves valid JSON, and has a warning of its own.
				if allocs != 3 && !strings.Contains(warnings, "cut off") && !strings.Contains(warnings, "has Bytes") {
					t.Fatalf("got %s and %s from\n%s", summary(got), warnings, text)
				}
			}
		}
	}
}
