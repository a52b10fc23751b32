package gputest

import (
	_ "embed" // the kernel's PTX
	"encoding/binary"
	"hash/fnv"

	"github.com/allocheck/allocheck/gpu"
	"github.com/allocheck/allocheck/gpu/mock"
)

//go:embed checksum.ptx
var checksumPTX string

var checksumFunc = mock.NewKernel("checksum", func(r *mock.Run, args []uint64) {
	src, size, rounds, out := gpu.Ptr(args[0]), int(args[1]), args[2], gpu.Ptr(args[3])
	h := fnv.New64a()
	for range rounds {
		h.Write(r.Read(src, size))
		r.Pause()
	}
	binary.LittleEndian.PutUint64(r.Write(out, 8), h.Sum64())
})

// Checksum returns a kernel that reads a range for a while, and stands for a consumer in tests:
//
//	stream.Launch(k, gpu.Grid{}, uint64(src), size, rounds, uint64(out))
//
// reads size bytes at src, rounds times over, and writes what [Sum] gives for them to the 8 bytes at
// out, little-endian. The address out must be a multiple of 8.
//
// A device with the method LoadPTX, as in gpu/cuda, gets PTX. A back end of another kind supplies its
// own kernel with a method Checksum() (gpu.Kernel, error). Any other device is taken for the mock.
func Checksum(d gpu.Device) (gpu.Kernel, error) {
	switch d := d.(type) {
	case interface{ Checksum() (gpu.Kernel, error) }:
		return d.Checksum()
	case interface {
		LoadPTX(ptx, name string) (gpu.Kernel, error)
	}:
		return d.LoadPTX(checksumPTX, "checksum")
	}
	return checksumFunc, nil
}

// Sum returns the 64-bit FNV-1a hash of data repeated rounds times.
func Sum(data []byte, rounds int) uint64 {
	h := fnv.New64a()
	for range rounds {
		h.Write(data)
	}
	return h.Sum64()
}
