// Package batches checks a device queue: batches of columns that go from pinned host buffers into
// device slots, and from there to consumers' kernels.
//
// It makes one call at a time and none that would wait for another; package queues does the rest. It
// does everything as early as the contract allows: a host buffer is overwritten the moment it is handed
// back, and a batch is popped while a consumer's kernel still runs on it. So a missing wait is a race
// that the mock device reports, and on any device a checksum that comes out wrong.
package batches

import (
	"errors"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/mock"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/internal/script"
)

// A Queue is the calls of allocators/queue. Without wait, each is its Try form.
type Queue interface {
	Push(wait bool, columns []gpu.Pinned) (bool, error)
	Front(wait bool) (columns []gpu.Ptr, ok bool, err error)
	Pop(wait bool, after gpu.Stream) (bool, error)
	Take(wait bool) (l Lease, ok bool, err error)
	Len() int
	Close() error
	Free() error
}

// A Lease is a batch that has been taken.
type Lease struct {
	Columns []gpu.Ptr
	Done    func(after gpu.Stream) error
}

// A Setup is what a queue is made from.
type Setup struct {
	Device   gpu.Device
	Capacity int
	Columns  []int
	Release  func(gpu.Pinned)
	Borrow   bool // it is to use memory that it does not own, if it can
}

// A Target is the machine.Target of a device queue.
type Target struct {
	Device func(seed uint64) (gpu.Device, error)
	New    func(Setup) (Queue, error)
}

const mostCapacity = 8

// The sizes of the columns, by variant. They lie on both sides of the device's alignment.
var layouts = [...][]int{{8}, {8, 1}, {256, 257}, {3, 255, 512}, {1000}, {1, 1, 1, 1}}

// The counters.
const (
	counterPushed = iota
	counterFull
	counterWraps
	counterChecked
	counterUnderKernel
	counterMostLeases
	counterFaults
	numCounters
)

// Spec describes the target.
func (t Target) Spec() (machine.Spec, error) {
	counters := [numCounters]machine.Counter{
		counterPushed:      {Name: "batches pushed"},
		counterFull:        {Name: "times full", Never: "a full queue"},
		counterWraps:       {Name: "most times round", Peak: true, Never: "wrapping round"},
		counterChecked:     {Name: "columns checked on the device", Never: "a consumer's kernel"},
		counterUnderKernel: {Name: "slots freed under a kernel", Never: "ordering after a consumer's stream"},
		counterMostLeases:  {Name: "most leases", Peak: true},
		counterFaults:      {Name: "calls that met a device fault"},
	}
	spec := machine.Spec{Counters: counters[:]}
	spec.Params[script.Capacity] = script.Range{Min: 1, Max: mostCapacity, Step: 1}
	spec.Params[script.Seed] = script.Range{Max: 1<<16 - 1, Step: 1}
	spec.Params[script.Variant] = script.Range{Max: 2*uint64(len(layouts)) - 1, Step: 1}
	return spec, nil
}

// Open makes a fresh device, and a queue on it.
func (t Target) Open(env *machine.Env, p script.Params) (machine.Machine, error) {
	d, err := t.Device(p[script.Seed])
	if err != nil {
		return nil, err
	}
	variant := int(p[script.Variant])
	m := &batchMachine{env: env, device: d, capacity: int(p[script.Capacity]), sizes: layouts[variant%len(layouts)]}
	m.mock, _ = d.(*mock.Device)
	m.model.Capacity = m.capacity
	if err = errors.Join(m.hosts.open(d, m.capacity, m.sizes), m.consumers.open(d)); err == nil {
		m.queue, err = t.New(Setup{d, m.capacity, m.sizes, m.hosts.release, variant >= len(layouts)})
	}
	if err != nil {
		m.releaseOwn()
		return nil, errors.Join(err, d.Close())
	}
	return m, nil
}
