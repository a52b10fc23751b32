// Package trace reads the allocations of real programs: glibc's mtrace, valgrind's --trace-malloc,
// lifetimes as CSV, PyTorch's profiler JSON and memory snapshots, and allocheck's own scripts.
//
// A file is read once, as a stream. What is kept is a few bytes for each event, with addresses
// already matched to blocks, so that it can be played many times. Whatever a reader leaves out or
// has to guess is in the warnings, and whatever it cannot make sense of is an *Error.
package trace

import (
	"errors"
	"fmt"

	"github.com/allocheck/allocheck/internal/base/chunked"
)

// The limits on what Read takes.
const (
	MaxLineBytes     = 1 << 20
	MaxPreambleBytes = 16 << 20 // of other text before the first line of a known format
	MaxNesting       = 10_000   // of JSON, where encoding/json sets it, and of a pickle
	MaxValueBytes    = 16 << 20 // of one JSON event, or other value beside traceEvents
	MaxPickleBytes   = 1 << 30  // of memory for the objects of a pickle
	MaxUnpackedBytes = 8 << 30  // out of gzip
	MaxUnpackRatio   = 500      // of gzip, past the first 64 MiB
	MaxEvents        = 1 << 28
	MaxDevices       = 4096
)

// The causes of an *Error that errors.Is tells apart.
var (
	ErrFormat = errors.New("not a trace in a known format")
	ErrEmpty  = errors.New("the trace holds no allocations")
	ErrLimit  = errors.New("over the limit")
	ErrCode   = errors.New("the pickle names a class or function, and only plain data is read")
)

// An Error says where and why a trace cannot be read.
type Error struct {
	File string
	Line int // 0 where no one line is to blame
	Err  error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s: line %d: %v", e.File, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// A Format is a kind of trace file.
type Format string

// The formats.
const (
	Mtrace    Format = "mtrace"
	Valgrind  Format = "valgrind"
	Lifetimes Format = "lifetimes-csv"
	Profiler  Format = "torch-profiler"
	Snapshot  Format = "torch-snapshot"
	Script    Format = "script"
)

// Unit names what Event.Line counts. A snapshot has no lines, so it is the entry of the device's trace.
func (f Format) Unit() string {
	if f == Snapshot {
		return "entry"
	}
	if f == Script {
		return "step"
	}
	return "line"
}

// A Trace is one file.
type Trace struct {
	Format   Format
	Devices  []*Device
	Warnings []string
}

// A Device is one address space: a GPU, or the heap of one process.
type Device struct {
	Name string // such as cpu, cuda:0, host, or where there are several processes, cpu (pid 41)
	GPU  bool
	Counts
	Len    int // of Events
	Blocks int // the most that are live at once

	OutOfMemory []FailedRequest // the first few of Counts.Failed

	// Only PyTorch records these, which count what was live before the recording. Each is 0 if unknown.
	PeakAllocated uint64 // bytes in use
	PeakReserved  uint64 // bytes that PyTorch's allocator held
	EarlierBytes  uint64 // of the blocks that WithEarlier adds

	packed      chunked.Records // one for each event
	withEarlier *Device
}

// A FailedRequest is one that the program's own allocator refused.
type FailedRequest struct {
	Size uint64
	Line int
}

// Counts say what the program did. Events leave out the calls that had no effect on a known block.
type Counts struct {
	Allocs, Frees, Reallocs int64
	UnmatchedFrees          int64  // those of Frees whose block is not in the trace
	UnmatchedReallocs       int64  // those of Reallocs whose block is not, which play as an Alloc
	Failed                  int64  // requests that the program's own allocator refused; not in Allocs
	PeakLive                uint64 // bytes as requested; a realloc releases before it takes
}
