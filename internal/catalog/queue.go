package catalog

import (
	"github.com/allocheck/allocheck/allocators/queue/ring"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/cuda"
	"github.com/allocheck/allocheck/internal/handle"
	"github.com/allocheck/allocheck/internal/kinds/batches"
	"github.com/allocheck/allocheck/internal/kinds/device"
	"github.com/allocheck/allocheck/internal/machine"
	"github.com/allocheck/allocheck/props"
)

// A queueDevice opens the device for one instance.
type queueDevice = func(seed uint64) (gpu.Device, error)

func init() {
	registerQueue("queue", "the device queue: host buffers, leases, consumers' streams and device faults",
		func(open queueDevice) machine.Target { return batches.Target{Device: open, New: batches.Builtin} })
	registerQueue("queue/concurrent", "the device queue under many producers and consumers", concurrentQueue)
	registerQueue("queue/differential", "the ring, the device queue and the model in step", differentialQueue)
	register(Entry{
		Name: "queue/ring", About: "the blocking ring, under many producers and consumers",
		Target: props.ForQueue(props.QueuePromises{Concurrent: true, CloseDrains: true, AtomicClose: true}, func(capacity int) (props.Queue, error) {
			r, err := ring.New[uint64](capacity)
			return props.Queue{
				TryPush: r.TryPush, TryPop: r.TryPop, Push: r.Push, Pop: r.Pop, Len: r.Len,
				Close: func() error { r.Close(); return nil },
			}, err
		}),
	})
}

// registerQueue adds a target that runs on either device.
func registerQueue(name, about string, on func(queueDevice) machine.Target) {
	onMock := func(seed uint64) (gpu.Device, error) { return device.Mock(seed), nil }
	onCUDA := func(uint64) (gpu.Device, error) { return cuda.Open(0) }
	register(Entry{
		Name: name, About: about, Target: props.Target(handle.Wrap(on(onMock))),
		OnCUDA: func() (props.Target, error) {
			d, err := onCUDA(0)
			if err != nil {
				return props.Target{}, err
			}
			return props.Target(handle.Wrap(on(onCUDA))), d.Close()
		},
	})
}
