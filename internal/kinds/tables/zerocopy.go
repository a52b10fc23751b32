package tables

import (
	"github.com/allocheck/allocheck/allocators/zerocopy"
	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/internal/machine"
)

// ZeroCopy returns the target for package zerocopy.
func ZeroCopy() machine.Target {
	return New(func(d gpu.Device, s gpu.Stream, inputs, outputs []zerocopy.Tensor) (Table, error) {
		return zerocopy.New(d, s, inputs, outputs)
	})
}
