package compare

import "github.com/allocheck/allocheck/internal/trace"

// pytorchRow is what PyTorch's own allocator did, as its file says. There is none where the file does not
// account for the memory that held its blocks, as on a CPU.
func pytorchRow(d *trace.Device, capacity uint64) (Row, bool) {
	if d.PeakReserved == 0 || d.PeakReserved < d.PeakAllocated {
		return Row{}, false
	}
	row := Row{Name: "pytorch", HighWater: d.PeakReserved, Recorded: true}
	row.note("as recorded, and not checked: its mark is the most that it had reserved, cached blocks included")
	if capacity != 0 {
		row.note("--capacity does not bind it")
	}
	if len(d.OutOfMemory) > 0 {
		first := d.OutOfMemory[0]
		row.Refusal = &Refusal{Event: trace.Event{Size: first.Size, Line: first.Line}, Cause: Unknown}
	}
	return row, true
}
