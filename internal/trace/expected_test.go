package trace

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// TestRealTraces compares the counts of real traces with those that another program computed.
func TestRealTraces(t *testing.T) {
	folder := os.Getenv("ALLOCHECK_TRACES")
	if folder == "" {
		t.Skip("ALLOCHECK_TRACES does not name a folder of traces with an expected.tsv")
	}
	want := map[string]map[string]string{}
	for _, name := range []string{"expected.tsv", "recorded-peaks.tsv"} {
		table, err := os.ReadFile(filepath.Join(folder, name))
		if errors.Is(err, fs.ErrNotExist) && len(want) > 0 {
			continue
		} else if err != nil {
			t.Fatal(err)
		}
		for _, row := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
			cells := strings.Split(row, "\t")
			if want[cells[0]] == nil {
				want[cells[0]] = map[string]string{}
			}
			want[cells[0]][cells[1]] = strings.TrimSpace(want[cells[0]][cells[1]] + " " + strings.Join(cells[2:], " "))
		}
	}
	if len(want) == 0 {
		t.Fatal("expected.tsv has no rows")
	}
	for file, devices := range want {
		t.Run(file, func(t *testing.T) {
			trace, err := ReadFile(t.Context(), filepath.Join(folder, file))
			if err != nil {
				t.Fatal(err)
			}
			got := map[string]string{}
			for _, d := range trace.Devices {
				got[d.Name] = fmt.Sprint(d.Allocs, d.Frees, d.Reallocs, d.UnmatchedFrees, d.PeakLive)
				if withPeaks := len(strings.Fields(devices[d.Name])) > 5; withPeaks {
					got[d.Name] += fmt.Sprint(" ", d.PeakAllocated, d.PeakReserved)
				}
			}
			if !maps.Equal(got, devices) || len(trace.Warnings) > 0 {
				t.Errorf("got %v with the warnings %q, want %v and none", got, trace.Warnings, devices)
			}
		})
	}
}
