package trace

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
)

// A sample is a file and what must come of it.
type sample struct {
	name, text string
	want       string   // as summary gives it
	warnings   []string // a part of each, in order
	err        string   // a part of the error, in place of the rest
}

// summary spells out everything that was read: "cpu 1/1/0 peak 8: +0:8 -0".
func summary(t *Trace) string {
	var devices []string
	for _, d := range t.Devices {
		text := fmt.Sprintf("%s %d/%d/%d", d.Name, d.Allocs, d.Frees, d.Reallocs)
		if d.UnmatchedFrees+d.UnmatchedReallocs > 0 {
			text += fmt.Sprintf(" unmatched %d/%d", d.UnmatchedFrees, d.UnmatchedReallocs)
		}
		if d.Failed > 0 {
			text += fmt.Sprint(" failed ", d.Failed)
		}
		text += fmt.Sprintf(" peak %d:", d.PeakLive)
		for e := range d.Events() {
			if text += fmt.Sprintf(" %c%d", "+~-"[e.Kind], e.Block); e.Kind != Free {
				text += fmt.Sprint(":", e.Size)
			}
			if e.Align != 0 {
				text += fmt.Sprint("@", e.Align)
			}
		}
		devices = append(devices, text)
	}
	return strings.Join(devices, " | ")
}

func (s sample) check(t *testing.T) {
	t.Helper()
	got, err := Read(t.Context(), "f", strings.NewReader(s.text))
	if s.err != "" || err != nil {
		if s.err == "" || err == nil || !strings.Contains(err.Error(), s.err) {
			t.Fatalf("got the error %v, want %q", err, s.err)
		}
		return
	}
	if summary(got) != s.want {
		t.Errorf("got  %s\nwant %s", summary(got), s.want)
	}
	if !slices.EqualFunc(got.Warnings, s.warnings, strings.Contains) {
		t.Errorf("got the warnings %q, want %q", got.Warnings, s.warnings)
	}
}

func checkSamples(t *testing.T, samples []sample) {
	for _, s := range samples {
		t.Run(s.name, s.check)
	}
}

func pack(data string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, data) // a buffer cannot fail
	_ = w.Close()
	return packed.String()
}

// cleanText has a clean file of each text format.
func cleanText() []sample {
	return []sample{mtraceSamples[0], valgrindSamples[0], lifetimesSamples[0], profileSamples[0], scriptSamples[0]}
}

func TestEncodingsAndLineEndsReadAlike(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
			return encoded
		}
	}
	replace := func(old, with string) func(string) string {
		return func(s string) string { return strings.ReplaceAll(s, old, with) }
	}
	forms := map[string]func(string) string{
		"CRLF": replace("\n", "\r\n"), "CR": replace("\n", "\r"), "blank lines": replace("\n", "\n \n\n"), "spaces": replace("\n", " \t\n  "),
		"UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian), "gzip": pack,
		"BOM":          func(s string) string { return "\ufeff" + s },
		"gzip, UTF-16": func(s string) string { return pack(utf16(unicode.LittleEndian)(s)) },
		"two gzips":    func(s string) string { return pack(s[:20]) + pack(s[20:]) },
	}
	for _, clean := range cleanText() {
		for name, form := range forms {
			s := clean
			s.text = form(s.text)
			t.Run(s.name+"/"+name, s.check)
		}
		got, err := Read(t.Context(), "f", iotest.OneByteReader(strings.NewReader(forms["CRLF"](clean.text))))
		if err != nil || summary(got) != clean.want {
			t.Errorf("%s, a byte at a time: %v, %v", clean.name, got, err)
		}
	}
}

// A file that is cut inside a line gives an error or a warning, unless nothing is lost.
func TestNoCutIsSilent(t *testing.T) {
	for _, clean := range append(cleanText(), snapshotSamples[0]) {
		for end := range len(clean.text) - 1 {
			text := clean.text[:end]
			got, err := Read(t.Context(), "f", strings.NewReader(text))
			if err != nil || len(got.Warnings) > 0 || strings.HasSuffix(strings.TrimRight(text, " "), "\n") {
				continue
			}
			// What is left of the line may have all that the line means.
			whole := clean
			whole.text, whole.want = clean.text[:end+strings.IndexByte(clean.text[end:], '\n')+1], summary(got)
			t.Run(fmt.Sprint(clean.name, "/", end), whole.check)
		}
	}
}

func TestCutGzipIsUsed(t *testing.T) {
	var log strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&log, "+ %#x 0x1000\n", 16+i*i)
	}
	packed := pack(log.String())
	got, err := Read(t.Context(), "f", strings.NewReader(packed[:len(packed)/2]))
	if err != nil {
		t.Fatal(err)
	}
	if d := got.Devices[0]; d.Allocs < 1000 || d.PeakLive != 0x1000*uint64(d.Allocs) || !strings.Contains(fmt.Sprint(got.Warnings), "gzip stream is cut off") {
		t.Errorf("got %+v and %q", d.Counts, got.Warnings)
	}
}

func TestOtherFilesAreNamedInTheError(t *testing.T) {
	damaged := []byte(pack(mtraceSamples[0].text))
	damaged[len(damaged)-6]++
	checkSamples(t, []sample{
		{name: "empty", err: "the file is empty"},
		{name: "prose", text: "Dear reader,\nthis is no trace.\n", err: "not a trace in a known format"},
		{name: "zip", text: "PK\x03\x04....", err: "a zip archive"},
		{name: "gzip twice", text: pack(pack("= Start\n")), err: "gzipped twice"},
		{name: "checksum", text: string(damaged), err: "invalid checksum"},
		{name: "UTF-16 without a BOM", text: "=\x00 \x00S\x00", err: "byte-order mark"},
	})
}

// An endless reader repeats some text.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func TestLimitsEndEndlessInput(t *testing.T) {
	for name, c := range map[string]struct{ start, repeated string }{
		"line":           {"= Start\n", "x"},
		"preamble":       {"", strings.Repeat("x", 1000) + "\n"},
		"open quote":     {"id,lower,upper,size\n\"", "a,b\n"},
		"JSON nesting":   {`{"traceEvents": [`, "["},
		"JSON value":     {`{"traceEvents": ["`, "x"},
		"JSON space":     {`[{}`, "\n"},
		"pickle marks":   {"\x80\x04", "("},
		"pickle nesting": {"\x80\x04)", "\x85"},
		"recordings":     {"", "= Start\n- 0x10\n"},
		"waiting calls":  {"", "--1-- malloc(1)\n"},
		"unpacked size":  {pack("= Start\n"), pack(strings.Repeat(strings.Repeat(" ", 1<<16)+"\n", 16))},
	} {
		t.Run(name, func(t *testing.T) {
			from := io.MultiReader(strings.NewReader(c.start), &endless{text: strings.Repeat(c.repeated, 64)})
			if _, err := Read(t.Context(), "f", from); !errors.Is(err, ErrLimit) {
				t.Errorf("got %v", err)
			}
		})
	}
}

// Parsed, the first 64 MiB of these rows would be millions of events.
func TestAGzipOverTheRatioIsRefusedUnread(t *testing.T) {
	const row = "a,0,1,8\n"
	rows := pack(strings.Repeat(row, 1<<20))
	_, err := Read(t.Context(), "f", io.MultiReader(strings.NewReader(pack("id,lower,upper,size\n")), &endless{text: rows}))
	if bad := (*Error)(nil); !errors.Is(err, ErrLimit) || !errors.As(err, &bad) || bad.Line*len(row) > 16<<20 {
		t.Errorf("got %v", err)
	}
}

func TestAGzipOfTooManyLinesIsRefusedUnparsed(t *testing.T) {
	var rows strings.Builder
	rows.WriteString("id,lower,upper,size\n")
	for i := range manyRows {
		fmt.Fprintf(&rows, "%d,0,1,%d\n", i, i*i)
	}
	rows.WriteString("a row that the parser would refuse\n")
	file := pack(rows.String()) + strings.Repeat(pack(strings.Repeat("\n", 1<<20)), maxRows>>20)
	if _, err := Read(t.Context(), "f", strings.NewReader(file)); !errors.Is(err, ErrLimit) || !strings.Contains(err.Error(), "number of lines") {
		t.Errorf("got %v", err)
	}
}

func TestASmallGzipMayHaveAnyRatio(t *testing.T) {
	text := "+ 0x10 0x8\n" + strings.Repeat(strings.Repeat(" ", 1<<16)+"\n", 200) + "- 0x10\n"
	if packed := pack(text); len(text) < MaxUnpackRatio*len(packed) {
		t.Fatalf("%d bytes pack into %d", len(text), len(packed))
	}
	sample{text: pack(text), want: "cpu 1/1/0 peak 8: +0:8 -0"}.check(t)
}

func TestAPickledListIsRefusedAtItsFirstItems(t *testing.T) {
	_, err := Read(t.Context(), "f", io.MultiReader(strings.NewReader("\x80\x04]"), &endless{text: "(}}}e"}))
	if !errors.Is(err, ErrFormat) {
		t.Errorf("got %v", err)
	}
}

func TestErrorsOfTheSourceComeThrough(t *testing.T) {
	broken := errors.New("broken")
	for _, clean := range append(cleanText(), snapshotSamples[0]) {
		from := io.MultiReader(strings.NewReader(clean.text), strings.NewReader(strings.Repeat("\n", 5000)), iotest.ErrReader(broken))
		if clean.name == snapshotSamples[0].name {
			from = io.MultiReader(strings.NewReader(clean.text), iotest.ErrReader(broken))
		}
		if _, err := Read(t.Context(), "f", from); !errors.Is(err, broken) {
			t.Errorf("%s: got %v", clean.name, err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Read(ctx, "f", &endless{text: "- 0x10\n"}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestEventsSurvivePacking(t *testing.T) {
	var (
		d    Device
		want []Event
		line int
	)
	for i := range uint64(120_000) {
		e := Event{Kind: Kind(i % 3), Block: uint32(i * i), Size: i * 0x9e3779b97f4a7c15, Align: 1 << (i % 64) &^ 1, Line: int(i * 7919 % 1000)}
		if e.Kind != Alloc {
			e.Was = ^e.Size >> (i % 64)
		}
		if e.Kind == Free {
			e.Size = 0
		}
		d.pack(e, e.Line-line)
		want, line = append(want, e), e.Line
	}
	if len(d.packed.Chunks()) < 2 || d.Len != len(want) || !slices.Equal(slices.Collect(d.Events()), want) {
		t.Errorf("%d events in %d chunks differ from the %d that went in", d.Len, len(d.packed.Chunks()), len(want))
	}
}

func TestStepsSuitTheTarget(t *testing.T) {
	got, err := Read(t.Context(), "f", strings.NewReader("allocheck 1\na = aligned 8 64\nrealloc a 9\nfree a\nb = alloc 1\n"))
	if err != nil {
		t.Fatal(err)
	}
	for plain, want := range map[bool]string{
		false: "[a = aligned 8 64 realloc a 9 free a b = alloc 1]",
		true:  "[a = alloc 8 b = alloc 9 free a free b c = alloc 1]",
	} {
		steps, lines := got.Devices[0].Steps(), []string{}
		steps.NoRealloc, steps.NoAligned = plain, plain
		for s, ok := steps.Next(); ok; s, ok = steps.Next() {
			lines = append(lines, s.String())
		}
		if fmt.Sprint(lines) != want {
			t.Errorf("got %v, want %s", lines, want)
		}
	}
}

var scriptSamples = []sample{
	{
		name: "script", text: "# recorded\nallocheck 1\ncapacity 64\na = alloc 10\nb = aligned 20 8\nc = alloc 99 # refused\nrealloc a 30\nfree b\nfree z\nreset\nclose\n",
		want: "cpu 2/3/1 unmatched 1/0 failed 1 peak 50: +0:10 +1:20@8 ~0:30 -1 -0",
	},
	{name: "other steps", text: "allocheck 1\na = alloc 1\nrefree a\n", want: "cpu 1/0/0 peak 1: +0:1", warnings: []string{"step 2: skipped refree"}},
	{name: "mistake", text: "\nallocheck 1\na = alloc x\n", err: "line 3: SIZE of alloc"},
	{name: "nothing", text: "allocheck 1\nreset\n", err: "no allocations"},
}

func TestScript(t *testing.T) { checkSamples(t, scriptSamples) }
