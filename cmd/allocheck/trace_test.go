package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/allocheck/allocheck/internal/compare"
	"github.com/allocheck/allocheck/internal/trace"
)

// In a region of 300 bytes, d finds 200 free, in two holes.
const splitHoles = "id,lower,upper,size\na,0,1,100\nb,0,2,100\nc,0,1,100\nd,1,2,200\n"

func TestTraceComparesTheRecordedTraces(t *testing.T) {
	for file, format := range map[string]string{"perl.mtrace.gz": "mtrace", "git.valgrind.gz": "valgrind"} {
		r := runCommand(t.Context(), "", "trace", "--json", "--capacity", "16MiB", filepath.Join("../../corpus/traces", file))
		var out traceJSON
		if err := json.Unmarshal([]byte(r.stdout), &out); err != nil || r.status != exitClean || r.stderr != "" || out.Format != format {
			t.Fatalf("%s: %+v, %v", file, r, err)
		}
		d := out.Devices[0]
		if d.Name != "cpu" || d.Allocs < 5000 || len(d.Allocators) != 3 {
			t.Fatalf("%s: got %+v", file, d)
		}
		for _, a := range d.Allocators {
			if a.Result != "ok" || a.HighWaterBytes < d.PeakLiveBytes || a.Ratio != float64(a.HighWaterBytes)/float64(d.PeakLiveBytes) || a.CheckedEvents != a.Events {
				t.Errorf("%s: got %+v", file, a)
			}
		}
	}
}

func TestTraceNamesTheFirstRefusal(t *testing.T) {
	html := filepath.Join(t.TempDir(), "report.html")
	r := runCommand(t.Context(), splitHoles+"e,1", "trace", "-", "--capacity", "300", "--html", html)
	const refusal = "line 5, alloc of 200 bytes: fragmentation"
	for _, pattern := range []string{`4 allocs, 4 frees, 0 reallocs`, `treap +refused \(space\) +232 `, `bestfit +refused \(fragmentation\) +300 `, "bestfit refused " + refusal} {
		if !regexp.MustCompile(pattern).MatchString(r.stdout) {
			t.Errorf("no %q in\n%s", pattern, r.stdout)
		}
	}
	if r.status != exitClean || r.stderr != "warning: standard input: line 6: the last line is cut off, and was left out\n" {
		t.Errorf("got %+v", r)
	}
	if page, err := os.ReadFile(html); err != nil || !strings.Contains(string(page), refusal) {
		t.Errorf("the page does not name the refusal: %v", err)
	}
}

func TestTraceJSONKeepsItsFields(t *testing.T) {
	r := runCommand(t.Context(), splitHoles, "trace", "--json", "-")
	for _, field := range []string{
		`"name":"cpu","allocs":4,"frees":4,"reallocs":0,"unmatched_frees":0,`, `"peak_live_bytes":300,"peak_rounded_bytes":300,`, `"allocators":[{"name":"treap",`,
		`{"name":"bestfit","result":"ok","high_water_bytes":400,`,
	} {
		if !strings.Contains(strings.Join(strings.Fields(r.stdout), ""), field) {
			t.Errorf("no %s in %+v", field, r)
		}
	}
}

func TestTraceEndsThoughItsInputIsSilent(t *testing.T) {
	silent, writer := io.Pipe()
	defer writer.Close() //nolint:errcheck // it only releases the reader
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = writer.Write([]byte("= Start\n"))
		cancel()
	}()
	cmd := newTraceCommand()
	cmd.SetArgs([]string{"-"})
	cmd.SetIn(silent)
	cmd.SetOut(io.Discard)
	cmd.SetErr(io.Discard)
	if err := cmd.ExecuteContext(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestThePageCallsNoUnfinishedRowAPass(t *testing.T) {
	rows := []compare.Row{{Name: "one", Interrupted: true}, {Name: "two", NotRun: errors.New("too large")}}
	c := comparison{Trace: new(trace.Trace), tables: []compare.Table{{Device: new(trace.Device), Rows: rows}}}
	page, err := c.html()
	if err != nil || !strings.Contains(string(page), "bytes; interrupted") || !strings.Contains(string(page), `"unfinished":"not run"`) {
		t.Errorf("the page does not say what became of the rows: %v", err)
	}
}

func TestTraceRefusesWrongCalls(t *testing.T) {
	for args, cause := range map[string]string{
		"":                  "takes one file",
		"no-such-file":      "no-such-file",
		"- --capacity 0":    "above 0",
		"- --capacity 1.5X": "not a size",
		"- --granule 24":    "power of two",
		"- --prefix mi_":    "needs a library",
		"main.go":           "not a trace in a known format",
	} {
		r := runCommand(t.Context(), splitHoles, strings.Fields("trace "+args)...)
		if r.status != exitError || r.stdout != "" || !strings.Contains(r.stderr, cause) {
			t.Errorf("%q: got %+v, want %q", args, r, cause)
		}
	}
}
