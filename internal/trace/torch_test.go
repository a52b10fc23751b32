package trace

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
)

func memory(ts, args string) string {
	return `{"ph": "i", "name": "[memory]", "pid": 1, "ts": ` + ts + `, "args": {` + args + `}}`
}

func events(all ...string) string { return "[\n" + strings.Join(all, ",\n") + "\n]\n" }

const onCPU = `"Device Type": 0, "Device Id": -1, `

var profileSamples = []sample{
	{
		name: "profile",
		text: `{"schemaVersion": 1, "deviceProperties": [{"name": "[memory]"}], "traceEvents": ` + events(
			memory("30", `"Device Type": 1, "Device Id": 1, "Addr": 512, "Bytes": -9`),
			`{"name": 5, "ts": "x", "args": [1]}`,
			memory("20", `"Device Type": 1, "Device Id": 1, "Addr": 512, "Bytes": 9`),
			memory("30", `"Device Type": 1, "Device Id": 1, "Addr": 512, "Bytes": 4`),
			memory("10", onCPU+`"Addr": 512, "Bytes": -8`),
			`{"name": "[OutOfMemory]", "pid": 1, "args": {"Device Type": 1, "Device Id": 1, "Bytes": 99}}`,
		) + `, "traceName": "t"}` + "\n",
		want: "cpu 0/1/0 unmatched 1/0 peak 0: | cuda:1 2/1/0 failed 1 peak 9: +0:9 -0 +0:4",
	},
	{
		name: "more digits than a float has",
		text: events(memory("1669783687464300.002", onCPU+`"Addr": 9007199254740993, "Bytes": -1`), memory("1669783687464300.001", onCPU+`"Addr": 9007199254740993, "Bytes": 1`),
			memory("1.6697836874643e15", onCPU+`"Addr": 9007199254740992, "Bytes": 2.0`)),
		want: "cpu 2/1/0 peak 3: +0:2 +1:1 -1",
	},
	{
		name: "no addresses",
		text: events(memory("1", onCPU+`"Bytes": 4`), memory("2", onCPU+`"Bytes": 4`), memory("3", onCPU+`"Bytes": -4`), memory("4", onCPU+`"Bytes": -5`), memory("5", onCPU+`"Bytes": 0`)),
		want: "cpu 2/2/0 unmatched 1/0 peak 8: +0:4 +1:4 -1",
	},
	{
		name: "processes and other devices",
		text: events(memory("1", onCPU+`"Bytes": 4`), strings.Replace(memory("1", onCPU+`"Bytes": "5"`), `"pid": 1`, `"pid": "2"`, 1), memory("1", `"Device Type": 12, "Device Id": 0, "Bytes": 6`)),
		want: "cpu (pid 1) 1/0/0 peak 4: +0:4 | cpu (pid 2) 1/0/0 peak 5: +0:5 | xpu:0 1/0/0 peak 6: +0:6",
	},
	{
		name: "sizes differ", text: events(memory("1", onCPU+`"Addr": -16, "Bytes": 4`), memory("2", onCPU+`"Addr": 18446744073709551600, "Bytes": -3`)),
		want: "cpu 1/1/0 peak 4: +0:4 -0", warnings: []string{"line 3: 0xfffffffffffffff0 is freed as 3 bytes"},
	},
	{
		name: "renamed", text: events(memory("1", onCPU+`"Bytes": 4`), `{"name": "memory", "args": {`+onCPU+`"Bytes": 4}}`),
		want: "cpu 1/0/0 peak 4: +0:4", warnings: []string{"line 3: skipped an event that has Bytes"},
	},
	{name: "cut", text: "[" + memory("1", onCPU+`"Bytes": 4`) + `, {"na`, want: "cpu 1/0/0 peak 4: +0:4", warnings: []string{"the JSON is cut off"}},
	{name: "cut early", text: `{"traceEvents": [{"na`, err: "cut off before any"},
	{name: "no size", text: events("{}", memory("1", onCPU+`"Addr": 1`)), err: `line 3: the [memory] event that ends here: it has no "Bytes"`},
	{name: "half a byte", text: events(memory("1", onCPU+`"Bytes": 1.5`)), err: "not a whole number"},
	{name: "bad time", text: events(memory("null", onCPU+`"Bytes": 1`)), err: `"ts" is null`},
	{name: "some addresses", text: events(memory("1", onCPU+`"Bytes": 1`), memory("1", onCPU+`"Addr": 1, "Bytes": 1`)), err: "some have none"},
	{name: "bad JSON", text: events("{}", "{}", "{\n]"), err: "line 5: bad JSON"},
	{name: "two traces", text: events(memory("1", onCPU+`"Bytes": 1`)) + "[]", err: "more after the end"},
	{name: "other JSON", text: `{"a": 1}`, err: "without the traceEvents"},
	{name: "not profiled", text: `{"traceEvents": [{"name": "aten::add"}]}`, err: "profile_memory=True"},
}

func TestProfile(t *testing.T) { checkSamples(t, profileSamples) }

// pickled returns a snapshot with one device, whose entries are dicts as entry makes them.
func pickled(entries ...string) string {
	return "\x80\x02}U\x0ddevice_traces]](" + strings.Join(entries, "") + "eas."
}

// entry takes the opcodes of an address and a size.
func entry(action, address, size string) string {
	return fmt.Sprintf("}(U\x06actionU%c%sU\x04addr%sU\x04size%su", len(action), action, address, size)
}

var snapshotSamples = []sample{
	{name: "snapshot", text: pickled(entry("alloc", "K\x01", "K\x08"), entry("free_completed", "K\x01", "K\x08")), want: "cuda:0 1/1/0 peak 8: +0:8 -0"},
	{name: "new action", text: pickled(entry("alloc", "K\x01", "K\x08"), entry("move", "N", "N")), want: "cuda:0 1/0/0 peak 8: +0:8", warnings: []string{`entry 2: skipped the unknown action "move"`}},
	{name: "more after it", text: pickled(entry("alloc", "K\x01", "K\x08")) + "x", want: "cuda:0 1/0/0 peak 8: +0:8", warnings: []string{"more after the end"}},
	{name: "negative size", text: pickled(entry("alloc", "K\x01", "J\xff\xff\xff\xff")), err: "device_traces[0]: entry 1: an alloc needs"},
	{name: "huge size", text: pickled(entry("alloc", "K\x01", "\x8a\x09\x01\x00\x00\x00\x00\x00\x00\x00\x01")), err: "an alloc needs"},
	{name: "no address", text: pickled(entry("free_completed", "N", "N")), err: "a free needs"},
	{name: "no action", text: pickled("}"), err: "each have an action"},
	{name: "no history", text: pickled(), err: "_record_memory_history"},
	{name: "other data", text: "\x80\x02].", err: "not a dict with a list named device_traces"},
	{name: "a false length", text: "\x80\x04\x8d\xff\xff\xff\xff\xff\xff\xff\x7fabc", err: "cut off"},
	{name: "a false index", text: "\x80\x02]r\xff\xff\xff\xff.", err: "byte 3: the pickle is damaged"},
	{name: "empty stack", text: "\x80\x02a.", err: "damaged"},
	{name: "a list in itself", text: "\x80\x02}U\x0ddevice_traces]q\x00h\x00as.", err: "no action"},
}

func TestSnapshot(t *testing.T) { checkSamples(t, snapshotSamples) }

func TestEveryProtocol(t *testing.T) {
	for protocol := range newestProtocol + 1 {
		data, err := os.ReadFile(fmt.Sprintf("testdata/protocol%d.pickle", protocol))
		if err != nil {
			t.Fatal(err)
		}
		want := "cuda:1 2/2/0 unmatched 1/0 failed 1 peak 8590004592: +0:8589934592 +1:70000 -0"
		t.Run(fmt.Sprint(protocol), sample{text: string(data), want: want}.check)
	}
}

func TestCodeInAPickleIsRefused(t *testing.T) {
	texts := []string{"ccollections\nOrderedDict\np0\n(tRp1\n.", "\x80\x04\x8c\x0bcollections\x8c\x0bOrderedDict\x93)R."}
	for _, op := range []byte("cio\x81\x82\x83\x84\x92\x93RbPQ") {
		texts = append(texts, pickled(entry("alloc", "K\x01", "K\x08"), "NN"+string([]byte{op})+"a\nb\n"))
	}
	for i, text := range texts {
		_, err := Read(t.Context(), "f", strings.NewReader(text))
		if !errors.Is(err, ErrCode) || i < 2 && !strings.Contains(err.Error(), "collections.OrderedDict") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
