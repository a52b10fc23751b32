package page

import (
	"cmp"
	"fmt"
	"math"
	"strings"
)

// A Trace is what became of one file of allocations.
type Trace struct {
	Name     string // of the file
	Format   string // "glibc mtrace"
	Warnings []string
	Devices  []Device
}

// A Device is the part of a trace that shares one address space.
type Device struct {
	Name                                    string // "cpu", "cuda:0"
	Allocs, Frees, Reallocs, UnmatchedFrees int64
	PeakAllocated, PeakReserved             uint64   // as PyTorch recorded them; 0 if unknown
	Earlier                                 uint64   // bytes that were live before the recording
	PeakLive                                uint64   // with those
	PeakRounded, Granule                    uint64   // the peak with each block rounded up to the granule; 0 if unknown
	Capacity                                uint64   // 0 for none
	OutOfMemory                             []string // the requests that failed in the program
	Allocators                              []Allocator
}

// An Allocator is one row of the comparison.
type Allocator struct {
	Name       string
	Failure    string // the broken rule and its message; empty if the check passed
	Refusal    string // the first request refused, and why; empty if none was
	Unfinished string // "interrupted" or "not run"; empty if the check came to a result
	Note       string // anything else that a reader of this row must know
	Recorded   bool   // its figures come from the file, and nothing was checked
	Apart      bool   // it played other events than the rest, so it has no ratios and no plots
	HighWater  uint64 // 0 if unknown
	NsPerOp    float64
	Map        *Map // nil for none
}

type traceData struct {
	Name     string       `json:"name"`
	Format   string       `json:"format"`
	Warnings []string     `json:"warnings,omitempty"`
	Devices  []deviceData `json:"devices"`
}

type deviceData struct {
	Name           string          `json:"name"`
	Allocs         int64           `json:"allocs"`
	Frees          int64           `json:"frees"`
	Reallocs       int64           `json:"reallocs"`
	UnmatchedFrees int64           `json:"unmatchedFrees"`
	PeakAllocated  uint64          `json:"peakAllocated,string"`
	PeakReserved   uint64          `json:"peakReserved,string"`
	Earlier        uint64          `json:"earlier,string"`
	PeakLive       uint64          `json:"peakLive,string"`
	PeakRounded    uint64          `json:"peakRounded,string"`
	Granule        uint64          `json:"granule,string"`
	Capacity       uint64          `json:"capacity,string"`
	OutOfMemory    []string        `json:"outOfMemory"`
	Allocators     []allocatorData `json:"allocators"`
}

type allocatorData struct {
	Name       string   `json:"name"`
	Failure    string   `json:"failure"`
	Refusal    string   `json:"refusal"`
	Unfinished string   `json:"unfinished"`
	Note       string   `json:"note"`
	Recorded   bool     `json:"recorded"`
	Apart      bool     `json:"apart"`
	HighWater  uint64   `json:"highWater,string"`
	NsPerOp    float64  `json:"nsPerOp"`
	Map        *mapData `json:"map"`
}

// HTML returns the page of the trace.
func (t *Trace) HTML() ([]byte, error) {
	data := traceData{Name: t.Name, Format: t.Format, Warnings: t.Warnings, Devices: []deviceData{}}
	for _, d := range t.Devices {
		device := deviceData{
			d.Name, d.Allocs, d.Frees, d.Reallocs, d.UnmatchedFrees, d.PeakAllocated, d.PeakReserved, d.Earlier,
			d.PeakLive, d.PeakRounded, d.Granule, d.Capacity, d.OutOfMemory, []allocatorData{},
		}
		for _, a := range d.Allocators {
			if math.IsNaN(a.NsPerOp) || math.IsInf(a.NsPerOp, 0) { // no operation was timed
				a.NsPerOp = 0
			}
			if a.Apart {
				a.Map = nil
			}
			device.Allocators = append(device.Allocators, allocatorData{
				a.Name, a.Failure, a.Refusal, a.Unfinished, a.Note, a.Recorded, a.Apart, a.HighWater, a.NsPerOp, a.Map.data(),
			})
		}
		data.Devices = append(data.Devices, device)
	}
	return render(t.Name, t.plain(), data, "placements.js", "plot.js", "charts.js", "trace.js")
}

func (t *Trace) plain() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s (%s)\n", t.Name, t.Format)
	for _, warning := range t.Warnings {
		fmt.Fprintf(&text, "warning: %s\n", warning)
	}
	for _, d := range t.Devices {
		fmt.Fprintf(&text, "\n%s: ", d.Name)
		if d.PeakAllocated > 0 {
			fmt.Fprintf(&text, "peak %d bytes allocated and %d reserved; ", d.PeakAllocated, d.PeakReserved)
		}
		fmt.Fprintf(&text, "%d allocs, %d reallocs, %d frees; peak %d live bytes\n", d.Allocs, d.Reallocs, d.Frees, d.PeakLive)
		for _, line := range d.OutOfMemory {
			fmt.Fprintf(&text, "  %s\n", line)
		}
		for _, a := range d.Allocators {
			whole := "passed"
			if a.Recorded {
				whole = "recorded"
			}
			fmt.Fprintf(&text, "  %-24s high water %d bytes; %s\n", a.Name, a.HighWater, cmp.Or(a.Failure, a.Refusal, a.Unfinished, whole))
		}
	}
	return text.String()
}
