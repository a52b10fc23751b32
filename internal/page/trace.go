// Package page writes reports as HTML files that need no network.
package page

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
	PeakLive                                uint64
	Capacity                                uint64 // 0 for none
	Allocators                              []Allocator
}

// An Allocator is one row of the comparison.
type Allocator struct {
	Name      string
	Failure   string // the broken rule and its message; empty if the check passed
	Refusal   string // the first request refused, and why; empty if none was
	Note      string // anything else that a reader of this row must know
	HighWater uint64 // 0 if unknown
	NsPerOp   float64
	Map       *Map // nil for none
}

// HTML returns the page of the trace.
func (t *Trace) HTML() ([]byte, error) { return nil, nil }
