package catalog

import (
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/cuda"
	"github.com/allocheck/allocheck/internal/kinds/pools"
	"github.com/allocheck/allocheck/props"
)

func init() {
	register(Entry{
		Name: "pool", About: "the stream-ordered pool of device memory, on three streams, with device faults",
		Target: wrap(pools.Builtin(nil)),
		OnCUDA: func() (props.Target, error) {
			d, err := cuda.Open(0) // only to report a missing device at once
			if err != nil {
				return props.Target{}, err
			}
			return wrap(pools.Builtin(func() (gpu.Device, error) { return cuda.Open(0) })), d.Close()
		},
	})
}
