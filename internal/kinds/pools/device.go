package pools

import (
	"cmp"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/internal/machine"
)

// A recordingDevice is the device as the pool sees it. It tells the model of each segment.
type recordingDevice struct {
	gpu.Device
	model *model

	// Since the call to the pool began:
	taken, released int                // segments
	allocFailed     bool               // the device refused a segment
	violation       *machine.Violation // the first that the model found
}

func (d *recordingDevice) begin() { *d = recordingDevice{Device: d.Device, model: d.model} }

func (d *recordingDevice) Alloc(size int) (gpu.Ptr, error) {
	p, err := d.Device.Alloc(size)
	if err != nil {
		d.allocFailed = true
		return p, err
	}
	d.taken++
	d.violation = cmp.Or(d.violation, d.model.take(p, uint64(size)))
	return p, nil
}

func (d *recordingDevice) Free(p gpu.Ptr) error {
	d.released++
	d.model.release(p)
	return d.Device.Free(p)
}
