package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A model of 8,192 bytes is loaded before this recording, which ends out of memory.
const (
	profileStart = `[
{"name": "[memory]", "ts": 1, "args": {"Device Type": 1, "Device Id": 0, "Addr": 512, "Bytes": 2048, "Total Allocated": 10240, "Total Reserved": 20480}}`
	profileEnd = `,
{"name": "[OutOfMemory]", "ts": 2, "args": {"Device Type": 1, "Device Id": 0, "Bytes": 1234567}}]`
)

func TestTraceStartsFromWhatWasLiveBefore(t *testing.T) {
	r := runCommand(t.Context(), profileStart+"]", "trace", "--json", "--check-all", "-")
	var out traceJSON
	if err := json.Unmarshal([]byte(r.stdout), &out); err != nil || r.status != exitClean {
		t.Fatal(r, err)
	}
	for _, field := range []string{`"allocs":1,`, `"peak_live_bytes":2048,"peak_rounded_bytes":2048,`, `"peak_allocated_bytes":10240,"peak_reserved_bytes":20480,`} {
		if !strings.Contains(strings.Join(strings.Fields(r.stdout), ""), field) {
			t.Errorf("no %s in %s", field, r.stdout)
		}
	}
	rows := out.Devices[0].Allocators
	if best := rows[2]; best.HighWaterBytes != 10240 || best.Ratio != 1 || best.RatioRounded != 1 || best.CheckedEvents != 2 || best.Recorded {
		t.Errorf("got %+v", best)
	}
	if own := rows[3]; own.Name != "pytorch" || own.HighWaterBytes != 20480 || own.Ratio != 2 || own.CheckedEvents != 0 || !own.Recorded {
		t.Errorf("got %+v", own)
	}
}

func TestTraceLeadsWithPyTorchsPeaksAndShowsItsFailedRequest(t *testing.T) {
	html := filepath.Join(t.TempDir(), "report.html")
	r := runCommand(t.Context(), profileStart+profileEnd, "trace", "-", "--capacity", "8kB", "--html", html)
	page, err := os.ReadFile(html)
	if err != nil || r.status != exitClean {
		t.Fatal(r, err)
	}
	const failed, refused = "line 3, a request for 1,234,567 bytes", "8,192 bytes that were live before the recording: space"
	for text, parts := range map[string][]string{
		r.stdout:     {"== cuda:0\npeak 10,240 bytes allocated and 20,480 reserved", failed, refused, "refused (recorded)", "capacity 8,000"},
		string(page): {`"peakAllocated":"10240","peakReserved":"20480","earlier":"8192"`, failed, refused, `"name":"pytorch"`},
	} {
		for _, part := range parts {
			if !strings.Contains(text, part) {
				t.Errorf("no %q in %.2000s", part, text)
			}
		}
	}
}
