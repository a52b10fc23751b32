// Package pools checks stream-ordered pools of device memory.
//
// The machine is a correct user of the pool on three streams. It fills each block as it gets it, and
// has a kernel read it just before it is freed, so any reuse that the pool fails to order is a race.
// The mock reports that race; on a real device it shows only when a kernel's checksum comes out wrong.
// A model beside it judges where blocks go and when the pool may grow or refuse.
//
// A Target is a pool that promises what allocators/pool does. A UserTarget (user*.go) is anyone's pool,
// with the same steps and no policy to keep.
package pools

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/allocheck/allocheck/allocators"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/mock"
	"github.com/allocheck/allocheck/internal/kinds/device"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A Block is a pool's handle on some memory.
type Block interface{ Ptr() gpu.Ptr }

// A Pool is the thing under test. It promises what allocators/pool does.
type Pool[B Block] interface {
	Alloc(size int, s gpu.Stream) (B, error)
	Use(b B, s gpu.Stream) error
	Free(b B, s gpu.Stream) error
	Trim(ctx context.Context) error
	Stats() allocators.Stats
	Validate() error
	Close() error
}

// A Target opens pools. A script's capacity is the limit, its seed the mock's schedule, and its
// variant the size of a segment and whether the run ends by closing the pool on its live blocks.
type Target[B Block] struct {
	New func(d gpu.Device, limit, segment uint64) (Pool[B], error)
	// Device opens a real device for one run. If it is nil, runs are on the mock.
	Device func() (gpu.Device, error)
}

const (
	maxLimit     = 1 << 20
	segmentSizes = 10 // from one block to 512
)

const (
	counterAllocs = iota
	counterBlocks
	counterSegments
	counterRefusals
	counterOtherStream
	counterReleased
	counterFaults
	counterLost
)

// Spec implements machine.Target.
func (t Target[B]) Spec() (machine.Spec, error) {
	spec := machine.Spec{Counters: []machine.Counter{
		counterAllocs:      {Name: "blocks granted", Never: "a block was never granted"},
		counterBlocks:      {Name: "most live blocks", Peak: true},
		counterSegments:    {Name: "most segments", Peak: true},
		counterRefusals:    {Name: "refusals", Never: "the limit"},
		counterOtherStream: {Name: "blocks reused by another stream", Never: "reuse by another stream"},
		counterReleased:    {Name: "segments given back", Never: "giving back a segment"},
		counterFaults:      {Name: "device faults"},
		counterLost:        {Name: "devices lost"},
	}}
	spec.Params[script.Capacity] = script.Range{Min: gpu.Align, Max: maxLimit, Step: gpu.Align}
	spec.Params[script.Variant] = script.Range{Max: 2*segmentSizes - 1, Step: 1}
	if t.Device == nil {
		spec.Params[script.Seed] = script.Range{Max: math.MaxUint16, Step: 1}
	}
	return spec, nil
}

// Open implements machine.Target.
func (t Target[B]) Open(env *machine.Env, p script.Params) (machine.Machine, error) {
	m := &poolMachine[B]{env: env, closeWithLive: p[script.Variant] >= segmentSizes, named: map[script.Name]*block[B]{}}
	m.model.limit = p[script.Capacity]
	d, err := t.open(p[script.Seed])
	if err != nil {
		return nil, err
	}
	m.mock, _ = d.(*mock.Device)
	m.device = recordingDevice{Device: d, model: &m.model}
	if err = m.workload.open(d, m.mock == nil); err == nil {
		m.pool, err = t.New(&m.device, m.model.limit, gpu.Align<<(p[script.Variant]%segmentSizes))
	}
	if err != nil {
		return nil, fmt.Errorf("opening the pool: %w", errors.Join(err, d.Close()))
	}
	if env.Picture != nil {
		env.Picture.Offsets(0)
	}
	return m, nil
}

func (t Target[B]) open(seed uint64) (gpu.Device, error) {
	if t.Device != nil {
		return t.Device()
	}
	return device.Mock(seed), nil
}
